"""Learns from unlabelled records: cleaner label scores, and a fast student of the encoder."""
