"""Delivers output streams to webhooks, to Slack and to Parquet files."""
