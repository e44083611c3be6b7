"""Intake: the only stage that reads what others wrote."""
