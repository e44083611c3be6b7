"""Zero-shot classifiers, which match a text to a taxonomy with no labelled examples."""
