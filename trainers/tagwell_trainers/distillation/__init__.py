"""Distils the NER model into a small student."""
