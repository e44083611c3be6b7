"""The operations behind the commands and the console."""
