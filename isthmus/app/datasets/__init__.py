"""Labelled cases that are kept for training and validation, with their splits frozen."""
