"""Taxonomies, and the edits that keep their label ids stable."""
