"""Plumbing that every other package shares: errors, hashing, files and SQLite."""
