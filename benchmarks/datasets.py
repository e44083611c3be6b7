"""The public data sets that the benchmarks read. They are not part of the project."""

import argparse
import gzip
import json
from pathlib import Path
from typing import Any

Row = dict[str, Any]


def data_folder(description: str | None) -> Path:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--data", type=Path, required=True, help="the folder of data sets")
    folder: Path = parser.parse_args().data
    return folder.resolve()


def load(data: Path, name: str) -> list[Row]:
    with gzip.open(data / f"{name}.jsonl.gz") as file:
        return [json.loads(line) for line in file]


def as_lines(rows: list[Row]) -> str:
    return "".join(json.dumps(row) + "\n" for row in rows)
