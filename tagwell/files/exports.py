"""A taxonomy as a file for other tools, which `read_taxonomy` reads back unchanged."""

import csv
from pathlib import Path

import msgspec

from models.errors import TagwellError
from models.taxonomy import Label, Taxonomy
from tagwell.files.taxonomies import FORMULA, write_taxonomy
from tagwell.terminal import emit


def export_taxonomy(path: Path, taxonomy: Taxonomy) -> None:
    as_json = msgspec.json.format(msgspec.json.encode(taxonomy.labels))
    match "-" if str(path) == "-" else path.suffix.lower():
        case "-":
            emit(as_json)
        case ".json":
            path.write_bytes(as_json + b"\n")
        case ".yaml" | ".yml":
            write_taxonomy(path, taxonomy)
        case ".csv":
            # With the mark, Excel reads it as UTF-8.
            with path.open("w", encoding="utf-8-sig", newline="") as file:
                rows = (map(_cell, msgspec.structs.astuple(x)) for x in taxonomy.labels)
                csv.writer(file).writerows([Label.__struct_fields__, *rows])
        case _:
            raise TagwellError(f"{path} must end in .yaml, .json or .csv.")


def _cell(value: object) -> str:
    if not value:
        return ""
    text = value if isinstance(value, str) else msgspec.json.encode(value).decode()
    return f"'{text}" if FORMULA.match(text) else text
