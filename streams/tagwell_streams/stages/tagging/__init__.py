"""The tagging stage, which keeps records and infers only what changed."""
