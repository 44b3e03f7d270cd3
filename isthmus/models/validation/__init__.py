"""Trying a model version before it is trusted: self-test, validation, comparison and recalibration."""
