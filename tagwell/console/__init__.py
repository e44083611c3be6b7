"""The console role: the JSON API over the read store."""
