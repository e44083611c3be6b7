"""The command, its settings and the starter files."""
