"""Visitors' profiles."""
