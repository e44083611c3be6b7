"""Reads Excel workbooks, with each cell as text."""

import io
import re
import warnings
from collections.abc import Collection, Iterator
from contextlib import closing
from datetime import date, datetime, time
from itertools import islice
from typing import Any
from zipfile import BadZipFile, ZipFile

import openpyxl
from openpyxl.utils.escape import unescape

from tagwell.readers.cells import BadRow, Row
from tagwell.readers.headers import HEADER_SEARCH_ROWS, Cells, header_score, name_cells
from tagwell.readers.sources import check_size
from tagwell_core.errors import TagwellError


def read_workbook(data: bytes, expect: Collection[str], name: str) -> Iterator[Row | BadRow]:
    """Yield the rows of the first visible sheet that has the most expected columns."""

    def fit(sheet: Any) -> int:
        top = islice(_cells(sheet), HEADER_SEARCH_ROWS)
        return max((header_score(row, expect)[0] for row in top), default=-1)

    try:
        with ZipFile(io.BytesIO(data)) as archive:
            check_size(sum(member.file_size for member in archive.infolist()), name)
        # openpyxl warns of the styles that it could not write back.
        with warnings.catch_warnings(action="ignore"):
            workbook = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
        with closing(workbook):
            sheets = [sheet for sheet in workbook.worksheets if sheet.sheet_state == "visible"]
            yield from name_cells(_cells(max(sheets, key=fit)), expect, name)
    except (BadZipFile, KeyError, OSError, SyntaxError, ValueError) as error:
        raise TagwellError(
            f"{name} is a damaged workbook, or a zip file of another kind ({error}). "
            "Unpack it, or save it as xlsx or CSV."
        ) from None


def _cells(sheet: Any) -> Iterator[Cells]:
    # Some exporters state a wrong size, and openpyxl would stop there.
    sheet.reset_dimensions()
    for line, row in enumerate(sheet.iter_rows(), 1):
        cells = [_text(cell.value, cell.number_format).strip() for cell in row]
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            yield Cells(line, cells, "\t".join(cells))


def _text(value: object, number_format: str | None) -> str:
    """Return a cell's value as text, with dates in ISO 8601."""
    match value:
        case None:
            return ""
        case bool():
            return str(value).lower()
        case int() | float() if value % 1 == 0:
            # A format of zeros is how a spreadsheet shows the number 7 as 007.
            zeros = re.fullmatch("0+", number_format or "")
            return str(int(value)).zfill(len(zeros[0]) if zeros else 0)
        case float():
            return f"{value:.15g}"
        case datetime() if value.time() == time():
            return value.date().isoformat()
        case date() | time():
            return value.isoformat()
        case _:
            return unescape(str(value)).replace("\r\n", "\n")
