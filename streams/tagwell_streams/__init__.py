"""Event schemas, the stages, and the two runtimes that run them."""
