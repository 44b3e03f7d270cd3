"""Metrics, calibration and zones: how far an opinion can be trusted."""
