"""Finds a table's header among its first rows."""

from collections.abc import Iterator, Sequence
from itertools import chain

from tagwell.readers.cells import Cells
from tagwell.readers.column_names import ColumnNames
from tagwell.readers.tables import Table
from tagwell_core.errors import TagwellError

HEADER_SEARCH_ROWS = 30
"""How many rows with content may stand above a header."""
MIN_HEADER_CELLS = 3
"""How wide a row must be to win over a later one that has more known names."""


def top_rows(rows: Iterator[Cells]) -> list[Cells]:
    """Take the rows among which the header must be."""
    top = []
    with_content = 0
    for row in rows:
        top.append(row)
        with_content += row.has_content
        if with_content == HEADER_SEARCH_ROWS:
            break
    return top


def header_score(row: Cells, names: ColumnNames) -> tuple[int, int]:
    """Score a row as a header: by its number of known names, then its number of columns."""
    found = 0 if row.error else names.count_known(row.cells)
    return (found, len(row.cells)) if found else (0, 0)


def find_table(rows: Iterator[Cells], names: ColumnNames, name: str, last_line: int) -> Table:
    """Return the header with the rows under it. What stands above it is a title, and is skipped."""
    top = top_rows(rows)
    candidates = [row for row in top if row.has_content]
    if not candidates:
        return Table(name, Cells(0, []), iter(()), names, last_line)
    header = _best_header(candidates, names)
    # With `--map`, the first row is tried, and the error names the column that is missing.
    is_unknown = names.expect and not names.mapped and not any(header_score(header, names))
    if header.error or is_unknown:
        raise _no_header_error(candidates, names, name)
    table = Table(name, header, chain(top[top.index(header) + 1 :], rows), names, last_line)
    table.title_rows = candidates.index(header)
    return table


def _best_header(rows: Sequence[Cells], names: ColumnNames) -> Cells:
    """Return the row with the most known names, unless it is data under an earlier header."""

    def filled(row: Cells) -> int:
        return sum(bool(cell.strip()) for cell in row.cells)

    best = max(rows, key=lambda row: header_score(row, names))
    # A title or a note such as "Company: Acme" is narrower than the table.
    width = max(MIN_HEADER_CELLS, filled(best))
    above = rows[: rows.index(best)]
    earlier = [row for row in above if filled(row) >= width and any(header_score(row, names))]
    if names.count_known(best.cells) == 1 and not names.count_known(best.cells, usual=False):
        # One word such as "Ticket" is as likely a value, under headings that are all unknown.
        earlier += [row for row in above if filled(row) >= max(2, filled(best))]
    return earlier[0] if earlier else best


def _no_header_error(top: Sequence[Cells], names: ColumnNames, name: str) -> TagwellError:
    if top[0].error:
        return TagwellError(f"{name}, line {top[0].line}: {top[0].error}")
    rows = [row for row in top if not row.error]
    widest = max(rows, key=lambda row: sum(map(bool, row.cells)))
    shortened = (cell if len(cell) <= 40 else f"{cell[:40]}…" for cell in widest.cells[:20])
    found = ", ".join(repr(cell.strip()) for cell in shortened if cell.strip())
    return TagwellError(
        f"{name} has none of the expected columns. Found on line {widest.line}: {found}. "
        f"Expected some of: {', '.join(sorted(set(names.expect)))}. "
        "Name a column with --map FIELD=COLUMN, or add a header row."
    )
