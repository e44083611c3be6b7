"""The command line of a benchmark that has several measures."""

import argparse
import json
import logging
from collections.abc import Callable, Iterator
from pathlib import Path

from benchmarks.datasets import Row


def main(description: str, *functions: Callable[[Path], Iterator[Row]]) -> None:
    """Prints a line of JSON for each measurement."""
    measures = {x.__name__: x for x in functions}
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("measures", nargs="+", choices=measures)
    parser.add_argument("--data", type=Path, required=True, help="the folder of data sets")
    options = parser.parse_args()
    logging.getLogger("aiokafka").setLevel(logging.CRITICAL)
    for name in options.measures:
        for line in measures[name](options.data):
            print(json.dumps({"measure": name, **line}), flush=True)
