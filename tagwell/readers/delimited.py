"""Reads CSV and TSV, with whichever separator makes sense of the header."""

import csv
import io
import re
from collections.abc import Collection, Iterator
from itertools import islice

from tagwell.readers.cells import BadRow, Row
from tagwell.readers.headers import HEADER_SEARCH_ROWS, Cells, header_score, name_cells

# The first never occurs, so that in a single column "Lyon, France" stays one value.
_SEPARATORS = "\x1f,;\t|"
_DECLARED_SEPARATOR = re.compile(r'"?sep=([^"\r\n])"?[,;\t]*\s*', re.IGNORECASE)
_BAD_QUOTE = (
    "A quoted cell is not closed, or goes on after its closing quote. "
    'Close it, and write each quote inside it twice ("").'
)


def read_delimited(text: str, expect: Collection[str], name: str) -> Iterator[Row | BadRow]:
    # A cell may hold a whole web page, and the module's limit is 128 kB.
    csv.field_size_limit(2**31 - 1)
    lines = io.StringIO(text.replace("\0", ""), newline="").readlines()
    # A table that was copied from Markdown. Its opening fence passes for a title.
    if text.startswith("```") and lines[-1].strip() == "```":
        lines.pop()
    declared = _DECLARED_SEPARATOR.fullmatch(lines[0]) if lines else None
    if declared:
        separator = declared[1]
        lines[0] = ""
    else:
        separator = max(_SEPARATORS, key=lambda mark: _separator_score(lines, mark, expect))
    return name_cells(_split_rows(lines, separator), expect, name)


def _separator_score(lines: list[str], separator: str, expect: Collection[str]) -> tuple[int, int]:
    """Score a separator by the best header that it gives, on the scale of `header_score`."""
    top = list(islice(_split_rows(lines, separator), HEADER_SEARCH_ROWS))
    best = max((header_score(row, expect) for row in top), default=(0, 0))
    if any(best):
        return best
    # With no header in sight, the error should still list the columns one by one.
    return 0, sum(len(row.cells) for row in top if isinstance(row, Cells))


def _split_rows(lines: list[str], separator: str) -> Iterator[Cells | BadRow]:
    """Yield the rows. Each is parsed from its own first line, so a stray quote costs one line."""
    padding = re.compile(rf'(?<=") +(?={re.escape(separator)}|\r|\n|$)')
    start = 0
    while start < len(lines):
        rest = range(start, len(lines))
        parsed = _parse_first_row((lines[i] for i in rest), separator)
        if parsed is None:
            # Spaces after a closing quote are not valid CSV, but their meaning is clear.
            parsed = _parse_first_row((padding.sub("", lines[i]) for i in rest), separator)
        cells, length = parsed or (None, 1)
        raw = "".join(lines[start : start + length]).rstrip("\r\n")
        if cells is None:
            yield BadRow(start + 1, _BAD_QUOTE, raw.encode())
        elif any(cells):
            yield Cells(start + 1, cells, raw)
        start += length


def _parse_first_row(lines: Iterator[str], separator: str) -> tuple[list[str], int] | None:
    """Return the first row's cells and how many lines they take, or None if it is malformed."""
    # Files that were joined have a byte order mark where each of them began.
    unmarked = (line.removeprefix("\ufeff") for line in lines)
    reader = csv.reader(unmarked, delimiter=separator, skipinitialspace=True, strict=True)
    try:
        return [cell.replace("\r\n", "\n").strip() for cell in next(reader)], reader.line_num
    except csv.Error:
        return None
