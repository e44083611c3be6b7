"""Metrics, calibration, thresholds, the promotion gate and reports."""
