"""Labels that were added to a version after it was built, each with a linear head of its own."""
