"""The console role: the JSON API, and the pages that use it."""
