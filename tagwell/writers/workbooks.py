"""Writes Excel workbooks, in which every text is typed as text."""

import logging
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from functools import cache
from pathlib import Path
from typing import Any

import pyarrow as pa

from tagwell.readers.cells import Formatted, cell_text
from tagwell_core.errors import TagwellError

logger = logging.getLogger(__name__)

MAX_ROWS = 1_048_576
MAX_COLUMNS = 16_384
MAX_CELL_CHARACTERS = 32_767
MAX_EXACT_NUMBER = 10**15
"""A workbook keeps 15 digits, so a longer number, which is likely an id, is written as text."""
FIRST_YEAR = 1900
TIME_FORMATS = {
    datetime: "yyyy-mm-dd hh:mm:ss",
    date: "yyyy-mm-dd",
    time: "hh:mm:ss",
    timedelta: "[h]:mm:ss",
}
_ADVICE = "Write to a .csv or .parquet file."


@contextmanager
def open_workbook(
    path: Path, schema: pa.Schema, *, cut_long_cells: bool = False
) -> Iterator[Callable[[Sequence[Sequence[Any]]], None]]:
    """Yield a function that adds a batch of columns' values to the workbook's only sheet."""
    import xlsxwriter

    if len(schema) > MAX_COLUMNS:
        raise TagwellError(f"A workbook holds at most {MAX_COLUMNS:,} columns. {_ADVICE}")
    # The rows wait in a file of this folder, which must not outlive a failure.
    with tempfile.TemporaryDirectory() as folder:
        options = {"constant_memory": True, "remove_timezone": True, "tmpdir": folder}
        workbook = xlsxwriter.Workbook(path, options)
        sheet = _Sheet(workbook, schema, cut_long_cells)
        yield sheet.write
        try:
            workbook.close()
        except xlsxwriter.exceptions.XlsxFileError as error:
            raise TagwellError(f"The workbook can't be written: {error} {_ADVICE}") from None
    if sheet.cut_cells:
        logger.warning(
            "%d cells are cut to the %d characters that a workbook allows. CSV keeps all.",
            sheet.cut_cells,
            MAX_CELL_CHARACTERS,
        )


class _Sheet:
    def __init__(self, workbook: Any, schema: pa.Schema, cut_long_cells: bool) -> None:
        self._sheet = workbook.add_worksheet()
        self._format = cache(lambda code: workbook.add_format({"num_format": code}))
        self._is_list = list(map(pa.types.is_list, schema.types))
        self._cut_long_cells = cut_long_cells
        self._row = 0
        self.cut_cells = 0
        self._sheet.freeze_panes(1, 0)
        for column, name in enumerate(schema.names):
            self._sheet.set_column(column, column, min(max(len(name) + 2, 12), 40))
            self._write_text(column, name)

    def write(self, columns: Sequence[Sequence[Any]]) -> None:
        for row in zip(*columns, strict=True):
            self._row += 1
            if self._row == MAX_ROWS:
                raise TagwellError(f"A workbook holds at most {MAX_ROWS:,} rows. {_ADVICE}")
            for column, value in enumerate(row):
                if type(value) is str:
                    self._write_text(column, value)
                elif isinstance(value, Formatted):
                    self._write_value(column, value.value, value.number_format)
                elif value is not None:
                    self._write_value(column, value)

    def _write_value(self, column: int, value: Any, number_format: str | None = None) -> None:
        is_number = isinstance(value, int | float | Decimal)
        if isinstance(value, bool):
            self._sheet.write_boolean(self._row, column, value)
        elif is_number and (number_format or abs(value) < MAX_EXACT_NUMBER):
            style = self._format(number_format) if number_format else None
            self._sheet.write_number(self._row, column, value, style)
        elif type(value) in TIME_FORMATS and getattr(value, "year", FIRST_YEAR) >= FIRST_YEAR:
            style = self._format(number_format or TIME_FORMATS[type(value)])
            self._sheet.write_datetime(self._row, column, value, style)
        elif self._is_list[column]:
            self._write_text(column, "|".join(map(cell_text, value)))
        else:
            self._write_text(column, cell_text(value))

    def _write_text(self, column: int, text: str) -> None:
        if len(text) > MAX_CELL_CHARACTERS:
            if not self._cut_long_cells:
                raise TagwellError(
                    f"Row {self._row + 1:,}, column {column + 1} has {len(text):,} characters, "
                    f"and a workbook's cell holds at most {MAX_CELL_CHARACTERS:,}. {_ADVICE}"
                )
            text = text[:MAX_CELL_CHARACTERS]
            self.cut_cells += 1
        if text.startswith("<r>") and text.endswith("</r>"):
            # XlsxWriter would copy such a text into the sheet as XML, which could add a formula.
            self._sheet.write_rich_string(self._row, column, text[0], text[1], text[2:])
        elif text:
            self._sheet.write_string(self._row, column, text)
