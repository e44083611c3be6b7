"""The drift stage, which detects when a task's live records have changed."""
