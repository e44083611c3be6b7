"""Reads Excel workbooks."""

import io
import re
import warnings
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from zipfile import BadZipFile, ZipFile

import openpyxl
from openpyxl.utils.escape import unescape

from tagwell.readers.cells import Cells, Formatted, cell_text
from tagwell.readers.column_names import ColumnNames
from tagwell.readers.headers import find_table, header_score, top_rows
from tagwell.readers.sources import check_size
from tagwell.readers.tables import Table
from tagwell_core.errors import TagwellError

_UNCALCULATED_FORMULA = re.compile(rb"</f>(<v ?/>|<v></v>)?</c>")


def read_workbook(data: bytes, names: ColumnNames, name: str) -> Table:
    """Return the first visible sheet that has the most known columns."""

    def fit(sheet: Any) -> int:
        top = top_rows(_rows(sheet, name))
        return max((header_score(row, names)[0] for row in top), default=-1)

    with _reading(name):
        with ZipFile(io.BytesIO(data)) as archive:
            check_size(sum(member.file_size for member in archive.infolist()), name)
            parts = (part for part in archive.namelist() if "worksheets/" in part)
            needs_formulas = any(_UNCALCULATED_FORMULA.search(archive.read(x)) for x in parts)
        workbook = _load(data, formulas=False)
        sheets = [sheet for sheet in workbook.worksheets if sheet.sheet_state == "visible"]
        last_lines = {sheet.title: sheet.max_row or 0 for sheet in sheets}
        best = max(sheets, key=fit)
        formulas = _load(data, formulas=True)[best.title] if needs_formulas else None
    table = find_table(_rows(best, name, formulas), names, name, last_lines[best.title])
    table.sheet = best.title if len(sheets) > 1 else None
    return table


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except (BadZipFile, KeyError, OSError, SyntaxError, ValueError, zlib.error) as error:
        raise TagwellError(
            f"{name} is a damaged workbook, or a zip file of another kind ({error}). "
            "Unpack it, or save it as xlsx or CSV."
        ) from None


def _load(data: bytes, *, formulas: bool) -> Any:
    # openpyxl warns of the styles that it could not write back.
    with warnings.catch_warnings(action="ignore"):
        return openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=not formulas)


def _rows(sheet: Any, name: str, formulas: Any = None) -> Iterator[Cells]:
    """Yield the rows up to the last that has content.

    `formulas` is the same sheet with its formulas. One that has no saved value gives its text.
    """
    # Some exporters state a wrong size, and openpyxl would stop there.
    sheet.reset_dimensions()
    if formulas:
        formulas.reset_dimensions()
    written_rows = formulas.iter_rows(values_only=True) if formulas else None
    last_line = 0
    with _reading(name):
        for line, row in enumerate(sheet.iter_rows(), 1):
            values = list(map(_value, row))
            for index, written in enumerate(next(written_rows) if written_rows else ()):
                # The type `str` marks a formula whose saved value is the empty text.
                if values[index] is None and row[index].data_type != "str":
                    values[index] = written if isinstance(written, str) else None
            while values and values[-1] in (None, ""):
                values.pop()
            if values:
                yield from (Cells(empty, []) for empty in range(last_line + 1, line))
                cells = [value if isinstance(value, str) else cell_text(value) for value in values]
                yield Cells(line, cells, values)
                last_line = line


def _value(cell: Any) -> object:
    if isinstance(cell.value, str):
        return unescape(cell.value)
    return None if cell.value is None else Formatted(cell.value, cell.number_format or "General")
