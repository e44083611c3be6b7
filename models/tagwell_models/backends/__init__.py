"""Backends, which run padded batches of tokens through a neural network."""
