"""The home folder, its settings, and the connections that they describe."""
