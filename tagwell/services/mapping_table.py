"""Turns a mapping table into corrections, which give its values their labels at once."""

from tagwell.config.home import Home
from tagwell.readers.examples import as_examples, read_labelled
from tagwell.readers.rows import Row
from tagwell.reporting import Reporter


def read_corrections(home: Home, name: str, file: str, reporter: Reporter) -> list[Row]:
    """Read a file as `tagwell train` would, and return its rows as records of `labels`."""
    task = home.task(name)
    taxonomy = home.taxonomy(name)
    rows = read_labelled(file, task, taxonomy, reporter)
    return [
        Row(example.lines[0], {"task": name, "text": example.text, "labels": example.labels})
        for example in as_examples(file, rows, task, taxonomy, reporter)
    ]
