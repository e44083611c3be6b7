"""Exports base models to the files that the backends run."""
