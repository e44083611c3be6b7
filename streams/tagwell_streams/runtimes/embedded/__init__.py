"""The embedded runtime: log and state in one SQLite file, for one machine."""
