"""Day-one classifiers, which match text to a taxonomy with no labelled examples."""
