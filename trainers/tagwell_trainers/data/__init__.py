"""Training examples: reading, splitting, augmenting and storing them."""
