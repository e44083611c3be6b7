"""Reads CSV and TSV, with whichever separator makes sense of the header."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress

from tagwell.readers.cells import Cells
from tagwell.readers.column_names import ColumnNames
from tagwell.readers.headers import find_table, header_score, top_rows
from tagwell.readers.tables import Table

# The first never occurs, so that in a single column "Lyon, France" stays one value.
_SEPARATORS = "\x1f,;\t|"
_DECLARED_SEPARATOR = re.compile(r'"?sep=([^"\r\n])"?[,;\t]*\s*', re.IGNORECASE)
_PADDED_QUOTE = re.compile(' +"')
_BAD_QUOTE = (
    "A quoted cell is not closed, or goes on after its closing quote. "
    'Close it, and write each quote inside it twice ("").'
)


def read_delimited(text: str, names: ColumnNames, name: str) -> Table:
    # A cell may hold a whole web page, and the module's limit is 128 kB.
    csv.field_size_limit(2**31 - 1)
    # Files that were joined have a byte order mark where each of them began.
    data = text.replace("\0", "").replace("\n\ufeff", "\n").removeprefix("\ufeff").encode()
    # A StringIO would take four bytes for each character.
    lines = io.TextIOWrapper(io.BytesIO(data), "utf-8", newline="").readlines()
    # A table that was copied from Markdown. Its opening fence passes for a title.
    if text.startswith("```") and lines[-1].strip() == "```":
        lines.pop()
    declared = _DECLARED_SEPARATOR.fullmatch(lines[0]) if lines else None
    if declared:
        separator = declared[1]
        lines[0] = ""
    else:
        separator = max(_SEPARATORS, key=lambda mark: _separator_score(lines, mark, names))
    return find_table(_split_rows(lines, separator), names, name, last_line=len(lines))


def _separator_score(lines: list[str], separator: str, names: ColumnNames) -> tuple[int, int]:
    """Score a separator by the best header that it gives, on the scale of `header_score`."""
    top = top_rows(_split_rows(lines, separator))
    best = max((header_score(row, names) for row in top), default=(0, 0))
    if any(best):
        return best
    # With no header in sight, the error should still list the columns one by one.
    return 0, sum(len(row.cells) for row in top if row.has_content and not row.error)


def _split_rows(lines: list[str], separator: str) -> Iterator[Cells]:
    """Yield the rows. After a malformed one the parser starts again, so it costs only one line."""
    end = len(lines)
    while end and not lines[end - 1].strip("\r\n"):
        end -= 1
    start = 0
    while start < end:
        first = start
        rest = map(lines.__getitem__, range(start, end))
        reader = csv.reader(rest, delimiter=separator, strict=True)
        with suppress(csv.Error):
            for cells in reader:
                raw = "".join(lines[start : first + reader.line_num])
                if ' "' in raw and any(_is_padded_quote(cell, raw) for cell in cells):
                    break
                yield Cells(start + 1, cells, raw=raw)
                start = first + reader.line_num
        if start < end:
            row, length = _read_irregular_row(lines, start, separator)
            yield row
            start += length


def _is_padded_quote(cell: str, raw: str) -> bool:
    """Return whether a cell has spaces before its opening quote, and not just inside its quotes."""
    quoted = '"' + cell.replace('"', '""') + '"'
    return bool(_PADDED_QUOTE.match(cell)) and quoted not in raw


def _read_irregular_row(lines: list[str], start: int, separator: str) -> tuple[Cells, int]:
    """Return a row that is not valid CSV, and how many lines it takes.

    Spaces around a quoted cell have a clear meaning. Anything else makes the line a bad row.
    """
    padding = re.compile(rf'(?<=") +(?={re.escape(separator)}|\r|\n|$)')
    rest = range(start, len(lines))
    for attempt in ((lines[i] for i in rest), (padding.sub("", lines[i]) for i in rest)):
        reader = csv.reader(attempt, delimiter=separator, skipinitialspace=True, strict=True)
        with suppress(csv.Error):
            cells = next(reader)
            raw = "".join(lines[start : start + reader.line_num])
            return Cells(start + 1, cells, raw=raw), reader.line_num
    cells = lines[start].rstrip("\r\n").split(separator)
    return Cells(start + 1, cells, raw=lines[start], error=_BAD_QUOTE), 1
