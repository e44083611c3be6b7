"""Changes a task's taxonomy, and records the lineage of its labels."""
