"""Writes a table as CSV, xlsx or Parquet, whole or not at all, and never with a formula."""

import csv
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from tagwell.readers.cells import cell_text
from tagwell.writers.workbooks import open_workbook
from tagwell_core.atomic import atomic_path
from tagwell_core.errors import TagwellError

Columns = Sequence[Sequence[Any]]
"""A batch of rows, as the values of each column."""
Write = Callable[[Columns], None]


class _EmptyLine(str):
    pass


EMPTY_LINE = _EmptyLine()
"""The first cell of a row that CSV writes as an empty line. Other formats write an empty row."""
_FORMULA = r"(?!-\d+([.,]\d+)?(\0|\Z))(\s*[=+@-]|[\t\r])"
"""Starts a cell that a spreadsheet would run. A negative number is only a number."""
_FORMULA_CELL = re.compile(_FORMULA)
_FORMULA_IN_COLUMN = re.compile(rf"\0{_FORMULA}")


def check_output(path: Path, source: str | None = None) -> None:
    """Raise an error unless a table can be written to this path without harming its source."""
    if path.suffix.lower() not in _FORMATS:
        raise TagwellError(f"The name {path} must end in one of {', '.join(_FORMATS)}.")
    if path.is_dir():
        raise TagwellError(f"{path} is a folder. Name a file to write.")
    if not path.parent.is_dir():
        raise TagwellError(f"There is no folder {path.parent} to write {path.name} in.")
    given = Path("/dev/stdin" if source == "-" else source) if source else None
    if given and given.exists() and path.exists() and path.samefile(given):
        raise TagwellError(f"{path} is the file that is read. Write to another.")


@contextmanager
def open_table_writer(
    path: Path, schema: pa.Schema, *, cut_long_cells: bool = False
) -> Iterator[Write]:
    """Yield a function that writes a batch. The file appears only if the block ends without error.

    A text column may also be given numbers and dates, which only a workbook keeps as such.
    A text that is too long for a workbook's cell is an error, unless `cut_long_cells` is set.
    """
    opener = _FORMATS[path.suffix.lower()]
    if opener is open_workbook:
        opener = partial(open_workbook, cut_long_cells=cut_long_cells)
    with atomic_path(path) as draft, opener(draft, schema) as write:
        yield write


@contextmanager
def _open_delimited(path: Path, schema: pa.Schema, separator: str) -> Iterator[Write]:
    # Without a byte order mark, Excel does not read the file as UTF-8.
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file, delimiter=separator)
        writer.writerow(_escape_formulas(schema.names))

        def write(columns: Columns) -> None:
            cells = map(_delimited_cells, columns, schema.types)
            rows = zip(*cells, strict=True)
            writer.writerows(() if row[0] is EMPTY_LINE else row for row in rows)

        yield write


def _delimited_cells(values: Sequence[Any], kind: pa.DataType) -> Sequence[Any]:
    if pa.types.is_floating(kind) or pa.types.is_integer(kind):
        return values
    if pa.types.is_list(kind):
        values = ["|".join(map(cell_text, value)) if value else None for value in values]
    return _escape_formulas(_as_texts(values))


def _escape_formulas(texts: list[str | None]) -> list[str | None]:
    """Put an apostrophe before each text that a spreadsheet would run."""
    # One search of the whole column is many times quicker than one of each cell.
    if not _FORMULA_IN_COLUMN.search("\0" + "\0".join(filter(None, texts))):
        return texts
    return [f"'{text}" if text and _FORMULA_CELL.match(text) else text for text in texts]


def _as_texts(values: Sequence[Any]) -> list[str | None]:
    return [
        value if value is None or isinstance(value, str) else cell_text(value) for value in values
    ]


@contextmanager
def _open_parquet(path: Path, schema: pa.Schema) -> Iterator[Write]:
    schema = pa.schema(zip(_unique_names(schema.names), schema.types, strict=True))
    with pq.ParquetWriter(path, schema, compression="zstd") as writer:

        def write(columns: Columns) -> None:
            arrays = [
                pa.array(_as_texts(values) if pa.types.is_string(kind) else values, kind)
                for values, kind in zip(columns, schema.types, strict=True)
            ]
            writer.write_table(pa.Table.from_arrays(arrays, schema=schema))

        yield write


def _unique_names(headings: Sequence[str]) -> list[str]:
    """Number the headings that are empty or repeated, which readers of Parquet refuse."""
    names: dict[str, None] = {}
    for number, heading in enumerate(headings, 1):
        name = heading or f"column_{number}"
        while name in names:
            name += f"_{number}"
        names[name] = None
    return list(names)


_FORMATS: dict[str, Callable[[Path, pa.Schema], AbstractContextManager[Write]]] = {
    ".csv": partial(_open_delimited, separator=","),
    ".tsv": partial(_open_delimited, separator="\t"),
    ".xlsx": open_workbook,
    ".parquet": _open_parquet,
}
