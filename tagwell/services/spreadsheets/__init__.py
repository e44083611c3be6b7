"""Gives a user's table back with Tagwell's columns added. Start at `enrich_sheet.py`."""
