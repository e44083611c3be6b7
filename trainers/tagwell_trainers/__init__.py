"""Offline work: training classifiers, calibrating them and gating them."""
