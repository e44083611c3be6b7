"""Text encoders, which turn texts into embeddings."""
