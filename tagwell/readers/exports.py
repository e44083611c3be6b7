"""Files for other tools. In a CSV, no text can become a formula."""

import csv
import io
from collections.abc import Iterable, Iterator
from pathlib import Path

import msgspec

from tagwell.cli.terminal import emit
from tagwell.readers.taxonomies import FORMULA, write_taxonomy
from tagwell_core.errors import TagwellError
from tagwell_models.taxonomy.tree import Label, Taxonomy


class CsvWriter:
    """Encodes rows of one kind in parts. A nested field gets a column for each of its own."""

    def __init__(self) -> None:
        self._started = False

    def encode(self, rows: Iterable[object]) -> bytes:
        writer = csv.writer(text := io.StringIO())
        for row in rows:
            cells = dict(_flat("", msgspec.to_builtins(row)))
            if not self._started:
                text.write("\N{BYTE ORDER MARK}")
                writer.writerow(map(_guarded, cells))
                self._started = True
            writer.writerow(cells.values())
        return text.getvalue().encode()


def export_taxonomy(path: Path, taxonomy: Taxonomy) -> None:
    """`read_taxonomy` reads it back unchanged."""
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
    return _guarded(value if isinstance(value, str) else msgspec.json.encode(value).decode())


def _flat(name: str, value: object) -> Iterator[tuple[str, object]]:
    if isinstance(value, dict):
        for field, inner in value.items():
            yield from _flat(f"{name}.{field}" if name else field, inner)
    elif isinstance(value, list | tuple) and all(isinstance(x, str) for x in value):
        yield name, _guarded("|".join(value))
    elif isinstance(value, list | tuple) and all(isinstance(x, dict) and "id" in x for x in value):
        yield name, _guarded("|".join(x["id"] for x in value))
    else:
        yield name, value if isinstance(value, int | float) else _cell(value)


def _guarded(text: str) -> str:
    return f"'{text}" if FORMULA.match(text) else text
