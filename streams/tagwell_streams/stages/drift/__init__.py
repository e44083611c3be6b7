"""Drift: whether a task's live records have changed, judged for all sites in one place."""
