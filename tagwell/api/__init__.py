"""The Python API. Import it from `tagwell`."""
