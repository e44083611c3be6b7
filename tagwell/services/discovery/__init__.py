"""Runs topic discovery for a task, and keeps its runs."""
