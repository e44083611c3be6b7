"""The read store, and the queries that marketing, sales and editors run on it."""
