"""Writes files for other tools: CSV rows and taxonomies."""
