"""Classifiers, which give a text the labels of a task's taxonomy."""
