"""A table as it was written, with the field that each of its columns holds."""

from collections.abc import Iterator
from itertools import chain, islice
from typing import TYPE_CHECKING

from tagwell.readers.cells import BadRow, Cells, Row, clean_cell
from tagwell.readers.column_names import ColumnNames, is_named, snake_case
from tagwell_core.errors import TagwellError

if TYPE_CHECKING:
    import pyarrow as pa

SAMPLE_ROWS = 200
"""How many rows are looked at to choose between columns that could hold one field."""


class Table:
    """A header and the rows under it, which can be read once."""

    def __init__(
        self, name: str, header: Cells, rows: Iterator[Cells], names: ColumnNames, last_line: int
    ) -> None:
        self.name = name
        self.names = names
        self.headings = header.cells
        self.is_text = header.raw is not None
        self.last_line = last_line
        """About where the rows end, for a progress bar."""
        self.title_rows = 0
        """How many rows with content stand above the header."""
        self.sheet: str | None = None
        """The sheet that is read, if the workbook has others."""
        self.types: list[pa.DataType] | None = None
        """The type of each column, if the format has one."""
        sample = list(islice(rows, SAMPLE_ROWS))
        self.rows = chain(sample, rows)
        try:
            cells = [row.cells for row in sample]
            found = names.assign(self.headings, cells) if self.headings else {}
        except TagwellError as error:
            place = f"{name}, line {header.line}" if header.line else name
            raise TagwellError(f"{place}: {error}") from None
        self.suggested = {
            field: self.headings[index].strip()
            for field, index in found.items()
            if field in names.never_guessed and names.is_guess(field, self.headings[index])
        }
        """The usual headings that are not read as their fields unless the user maps them."""
        self.fields = {field: found[field] for field in found if field not in self.suggested}
        """The index of each field's column."""
        self.indexes = self._name_columns()
        """The index of every column, by its field or else by its heading in snake case."""
        self._header = _filled(self.headings)

    @property
    def columns(self) -> dict[str, str]:
        """The heading of each field's column."""
        return {field: self.headings[index].strip() for field, index in self.fields.items()}

    @property
    def has_renamed_columns(self) -> bool:
        """Whether any field is read from a column that does not have its name."""
        return not all(is_named(heading, field) for field, heading in self.columns.items())

    def describe_columns(self) -> str:
        """Say which column is read as which field."""
        pairs = (f"{heading[:40]!r} as {field}" for field, heading in self.columns.items())
        return f"Reading {', '.join(pairs)}. To change that, use --map FIELD=COLUMN."

    def error(self, row: Cells) -> str | None:
        """Return why a row can't be used, or None if it can."""
        width = len(self.headings)
        # Only in a text can a stray separator have shifted the cells.
        if not row.error and len(row.cells) > width and self.is_text and _filled(row.cells[width:]):
            return (
                f"The row has {len(row.cells)} cells, but the header has {width}. "
                "Put quotes around a value that holds the separator, or name the extra column."
            )
        return row.error

    def is_data(self, row: Cells) -> bool:
        """Return whether a row is neither empty nor a repeat of the header, as in joined files."""
        first = next(filter(str.strip, row.cells), None)
        if first is None:
            return bool(row.error)
        # In a single column, a repeat may as well be a value.
        may_repeat = len(self._header) > 1 and clean_cell(first) == self._header[0]
        return not (may_repeat and _filled(row.cells) == self._header)

    def named(self, row: Cells) -> Row | BadRow:
        """Return a row with its values by field, or else by their heading in snake case."""
        error = self.error(row)
        if error:
            raw = row.raw or "\t".join(row.cells)
            return BadRow(row.line, error, raw.rstrip("\r\n").encode())
        cells = dict(enumerate(map(clean_cell, row.cells)))
        values = {name: cells[index] for name, index in self.indexes.items() if cells.get(index)}
        unnamed = range(len(self.headings), len(cells))
        values |= {f"column_{index + 1}": cells[index] for index in unnamed if cells[index]}
        blank = tuple(
            name
            for name, index in self.indexes.items()
            if name not in values and self.headings[index].strip()
        )
        return Row(row.line, self.names.with_id_source(values), blank)

    def named_rows(self) -> Iterator[Row | BadRow]:
        return map(self.named, filter(self.is_data, self.rows))

    def _name_columns(self) -> dict[str, int]:
        """Return the index of each column by a unique name."""
        columns: dict[str, int] = {}
        reserved = {*self.fields, *self.names.mapped}
        for index, heading in enumerate(self.headings):
            fields = [field for field, taken in self.fields.items() if taken == index]
            name = snake_case(heading) or f"column_{index + 1}"
            while name in columns or name in reserved:
                name += f"_{index + 1}"
            is_guess = any(self.names.is_guess(field, heading) for field in fields)
            if not fields or (is_guess and self.names.keeps_heading(heading)):
                fields.append(name)
            columns |= dict.fromkeys(fields, index)
        return columns


def _filled(cells: list[str]) -> list[str]:
    return list(filter(None, map(clean_cell, cells)))
