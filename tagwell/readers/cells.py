"""Defines the rows that the reader of every format yields, and splits a cell into a list."""

import re
from collections.abc import Callable
from datetime import date, datetime, time
from typing import Any

import msgspec

BOOLEANS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
FORMULA = re.compile(r"'*\s*[=+@-]")
"""A spreadsheet would run a cell that starts so, unless an apostrophe is put before it."""
WHOLE_NUMBER = re.compile(r"(-?\d+)\.0+")
"""A spreadsheet or pandas writes 1 as 1.0 in a column that has an empty cell."""
_QUOTED_ITEM = re.compile(r"""(?:^\[|,)\s*(['"])(.*?)\1(?=\s*(?:,|\]$))""")
_MAX_PARTS_OF_A_NAME = 8


class Row(msgspec.Struct, frozen=True):
    """A row that could be read, with its values by column name."""

    line: int
    """Where the row starts, counted from 1 as an editor or a spreadsheet shows it."""
    values: dict[str, Any]
    blank: tuple[str, ...] = ()
    """The columns of a table whose cell is empty. They are not in `values`."""


class BadRow(msgspec.Struct, frozen=True):
    """A row that can't be used, with the cause and its original bytes."""

    line: int
    cause: str
    raw: bytes


class Cells(msgspec.Struct, gc=False):
    """A row of a table as it was written, which may be empty."""

    line: int
    cells: list[str]
    typed: list[Any] | None = None
    """The cells as numbers, dates and so on, if the file's format has types."""
    raw: str | None = None
    """The row's text, if the file's format is text."""
    error: str | None = None
    """Why the row can't be used."""

    @property
    def has_content(self) -> bool:
        return bool(self.error or "".join(self.cells).strip())


class Formatted(msgspec.Struct, frozen=True):
    """A workbook's number or date, with the format that shows it."""

    value: Any
    number_format: str


def cell_text(value: object, number_format: str = "") -> str:
    """Return a typed cell as text, with dates in ISO 8601 and lists and objects in JSON."""
    match value:
        case None:
            return ""
        case Formatted():
            return cell_text(value.value, value.number_format)
        case bool():
            return str(value).lower()
        case int() | float() if value % 1 == 0:
            # A format of zeros is how a spreadsheet shows the number 7 as 007.
            zeros = re.fullmatch("0+", number_format)
            return str(int(value)).zfill(len(zeros[0]) if zeros else 0)
        case float():
            # A workbook keeps 15 digits, and any more are noise.
            return f"{value:.15g}" if number_format else str(value)
        case datetime() if value.tzinfo is None and value.time() == time():
            return value.date().isoformat()
        case date() | time():
            return value.isoformat()
        case list() | tuple() | dict():
            return msgspec.json.encode(value, enc_hook=str).decode()
        case _:
            return str(value)


def clean_cell(cell: str) -> str:
    """Return the value that a cell's text stands for: with no padding, and one kind of newline."""
    return cell.replace("\r\n", "\n").strip()


def unescape_formulas(row: Row | BadRow) -> Row | BadRow:
    """Remove the apostrophes with which an exported CSV kept cells from being formulas."""
    if isinstance(row, BadRow):
        return row
    unescaped = {
        field: value.removeprefix("'")
        for field, value in row.values.items()
        if isinstance(value, str) and FORMULA.match(value)
    }
    return Row(row.line, row.values | unescaped)


def split_list(value: object, is_known: Callable[[str], object] | None = None) -> list[str]:
    """Return the items of a list, a JSON array, or text that `|`, `;` or commas separate.

    Only the first of these separators that the text has is used, and line breaks always are.
    `is_known` (such as `Taxonomy.find`) keeps a name like "Food, Drink" in one piece.
    """
    if isinstance(value, list | tuple):
        items = ["" if item is None else str(item).strip() for item in value]
        return [item for item in items if item]
    text = "" if value is None else str(value).strip()
    if not text or (is_known and is_known(text)):
        return [text] if text else []
    if text.startswith("[") and text.endswith("]"):
        try:
            return split_list(msgspec.json.decode(text, type=list[str | int | float | None]))
        except msgspec.DecodeError:
            # pandas writes a list as ['a', 'b'].
            quoted = _QUOTED_ITEM.findall(text)
            if quoted:
                return split_list([item for _, item in quoted])
    separator = next((mark for mark in "|;" if mark in text), ",")
    return [item for line in text.splitlines() for item in _split(line, separator, is_known)]


def _split(text: str, separator: str, is_known: Callable[[str], object] | None) -> list[str]:
    """Split text at a separator, but keep together the longest run of parts that is known."""
    parts = text.split(separator)
    items = []
    start = 0
    while start < len(parts):
        end = min(len(parts), start + _MAX_PARTS_OF_A_NAME) if is_known else start + 1
        while is_known and end > start + 1:
            if is_known(separator.join(parts[start:end]).strip()):
                break
            end -= 1
        items.append(separator.join(parts[start:end]))
        start = end
    return split_list(items)
