"""Encodes rows as CSV, in which no text can become a spreadsheet formula."""

import csv
import io
from collections.abc import Iterable, Iterator

import msgspec

from tagwell.readers.cells import FORMULA


class CsvWriter:
    """Encodes rows of one kind, a batch at a time. A nested field gets a column for each field."""

    def __init__(self) -> None:
        self._header_written = False

    def encode(self, rows: Iterable[object]) -> bytes:
        """Return the CSV lines of the rows. The first row ever given also brings the header."""
        text = io.StringIO()
        writer = csv.writer(text)
        for row in rows:
            cells = dict(_flatten("", msgspec.to_builtins(row)))
            if not self._header_written:
                text.write("\N{BYTE ORDER MARK}")
                writer.writerow(map(_escape_formula, cells))
                self._header_written = True
            writer.writerow(cells.values())
        return text.getvalue().encode()


def text_cell(value: object) -> str:
    """Return a value as a cell's text: a string as it is, and anything else as JSON."""
    if not value:
        return ""
    return _escape_formula(value if isinstance(value, str) else msgspec.json.encode(value).decode())


def _flatten(column: str, value: object) -> Iterator[tuple[str, object]]:
    if isinstance(value, dict):
        for field, inner in value.items():
            yield from _flatten(f"{column}.{field}" if column else field, inner)
    elif isinstance(value, list | tuple) and all(isinstance(item, str) for item in value):
        yield column, _escape_formula("|".join(value))
    elif isinstance(value, list | tuple) and all(map(_has_id, value)):
        yield column, _escape_formula("|".join(item["id"] for item in value))
    else:
        yield column, value if isinstance(value, int | float) else text_cell(value)


def _has_id(item: object) -> bool:
    return isinstance(item, dict) and "id" in item


def _escape_formula(text: str) -> str:
    return f"'{text}" if FORMULA.match(text) else text
