"""Plumbing that every other package shares: errors, hashing, text, files and SQLite."""
