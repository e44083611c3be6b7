"""The console role serves the JSON API and the web pages that use it."""
