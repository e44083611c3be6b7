"""Audience projection: from a target in one panel to probabilities in another."""
