"""The read store, and what marketing, sales and editors ask of it."""
