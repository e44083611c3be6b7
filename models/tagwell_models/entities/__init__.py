"""Finds the names in a text, and links them to the catalogue."""
