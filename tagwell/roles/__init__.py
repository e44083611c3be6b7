"""The long-running roles, and the supervisor that restarts them."""
