"""Finds the topics of a corpus, with no labels. `pipeline.py` lists the steps."""
