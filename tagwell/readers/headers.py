"""Finds a table's header, and names the cells under it."""

import unicodedata
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import chain, islice

import msgspec

from tagwell.readers.cells import BadRow, Row
from tagwell_core.errors import TagwellError

HEADER_SEARCH_ROWS = 30
"""How many rows with content may stand above a header."""


class Cells(msgspec.Struct, frozen=True):
    """A row of a table that has some content. Its cells have no padding."""

    line: int
    cells: list[str]
    raw: str


def header_score(row: Cells | BadRow, expect: Collection[str]) -> tuple[int, int]:
    """Score a row as a header: by its number of expected names, then its number of columns."""
    if isinstance(row, BadRow):
        return 0, 0
    found = {_letters(cell) for cell in row.cells} & {_letters(name) for name in expect}
    return (len(found), len(row.cells)) if found else (0, 0)


def name_cells(
    table: Iterable[Cells | BadRow], expect: Collection[str], name: str
) -> Iterator[Row | BadRow]:
    """Yield the rows under the header. What stands above it is a title, and is skipped."""
    table = iter(table)
    top = list(islice(table, HEADER_SEARCH_ROWS))
    if not top:
        return
    header = max(top, key=lambda row: header_score(row, expect))
    if isinstance(header, BadRow) or (expect and not any(header_score(header, expect))):
        raise _no_header_error(top, expect, name)
    columns = _column_names(header, expect, name)
    named = [column for column, cell in zip(columns, header.cells, strict=True) if cell]
    heading = [cell for cell in header.cells if cell]
    for row in chain(top[top.index(header) + 1 :], table):
        if isinstance(row, BadRow):
            yield row
        elif any(row.cells[len(columns) :]):
            cause = (
                f"The row has {len(row.cells)} cells, but the header has {len(columns)}. "
                "Put quotes around a value that holds the separator, or name the extra column."
            )
            yield BadRow(row.line, cause, row.raw.encode())
        # Joined exports repeat their header. In a single column that may as well be a value.
        elif len(heading) == 1 or [cell for cell in row.cells if cell] != heading:
            pairs = zip(columns, row.cells, strict=False)
            values = {column: cell for column, cell in pairs if cell}
            blank = tuple(column for column in named if column not in values)
            yield Row(row.line, values, blank)


def _column_names(header: Cells, expect: Collection[str], name: str) -> list[str]:
    """Return a unique name for each column: an expected one, or its heading in snake case."""
    expected = {_letters(column): column for column in expect}
    columns: dict[str, None] = {}
    for number, cell in enumerate(header.cells, 1):
        column = expected.get(_letters(cell)) or "_".join(_words(cell)) or f"column_{number}"
        if column in columns and column in expect:
            raise TagwellError(
                f"{name}, line {header.line}: more than one column is named {column!r}. "
                "Rename or remove all but one."
            )
        while column in columns:
            column += f"_{number}"
        columns[column] = None
    return list(columns)


def _words(cell: str) -> list[str]:
    # The cut keeps the search for a header quick among cells that hold whole pages.
    text = unicodedata.normalize("NFKC", cell[:200]).lower()
    kept = "".join(char if unicodedata.category(char)[0] in "LMN" else " " for char in text)
    return kept.split()


def _letters(cell: str) -> str:
    return "".join(_words(cell))


def _no_header_error(
    top: Sequence[Cells | BadRow], expect: Collection[str], name: str
) -> TagwellError:
    if isinstance(top[0], BadRow):
        return TagwellError(f"{name}, line {top[0].line}: {top[0].cause}")
    rows = [row for row in top if isinstance(row, Cells)]
    widest = max(rows, key=lambda row: sum(map(bool, row.cells)))
    shortened = (cell if len(cell) <= 40 else f"{cell[:40]}…" for cell in widest.cells[:20])
    found = ", ".join(repr(cell) for cell in shortened if cell)
    return TagwellError(
        f"{name} has none of the expected columns. Found on line {widest.line}: {found}. "
        f"Expected some of: {', '.join(sorted(set(expect)))}. "
        "Rename the columns, or add a header row."
    )
