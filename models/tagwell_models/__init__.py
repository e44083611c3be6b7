"""Inference: taxonomies, the registry, the model server and its clients."""
