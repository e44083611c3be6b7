"""Sample traffic for the demo. Its publishers, companies and people are invented."""
