"""Offline work: training and gating classifiers, topic discovery and audience projection."""
