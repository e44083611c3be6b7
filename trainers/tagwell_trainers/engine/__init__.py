"""The PyTorch training loop, its checkpoints and its devices."""
