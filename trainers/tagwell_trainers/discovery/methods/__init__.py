"""The ways to form topics. Each gives the documents of a sample their groups."""
