"""Says which of a table's columns would be read as which field, before anything is tagged."""

from itertools import islice

import msgspec

from tagwell.config.settings import Settings
from tagwell.readers.cells import clean_cell
from tagwell.readers.column_names import ColumnNames
from tagwell.readers.rows import open_table
from tagwell.readers.tables import SAMPLE_ROWS, Table
from tagwell.services.spreadsheets.enrich_sheet import open_sheet
from tagwell.writers.flat_events import tasks_of
from tagwell_core.errors import TagwellError

MAX_EXAMPLES = 3
MAX_EXAMPLE_CHARACTERS = 80
FIELDS_BESIDE_TASKS = {
    "registrations": ("company", "email"),
    "companies": ("id",),
    "pages": ("url", "html"),
}
"""The fields that no task reads, but that identify a row, or give its account or its text."""


class Column(msgspec.Struct, frozen=True):
    """A column, with its first few distinct values."""

    heading: str
    examples: list[str]


class Field(msgspec.Struct, frozen=True):
    """A field, with the tasks that read it."""

    name: str
    tasks: list[str]
    column: int | None
    """An index into the table's columns."""


class ColumnCheck(msgspec.Struct, frozen=True):
    """A table's columns, and the fields that they would be read as."""

    columns: list[Column]
    fields: list[Field]
    sheet: str | None
    """The sheet that is read, if the workbook has others."""
    title_rows: int
    problem: str | None
    """Why no column was chosen."""


def check_columns(settings: Settings, stream: str, file: str) -> ColumnCheck:
    """Describe a table. One whose columns can't be assigned still lists them, to choose from."""
    problem = None
    try:
        table = open_sheet(settings, stream, file)
    except TagwellError as error:
        table = open_table(file, ColumnNames(()))
        if not table.headings:
            raise
        problem = str(error)
    readers: dict[str, list[str]] = {}
    for name, task in tasks_of(stream, settings.tasks).items():
        for field in task.fields:
            readers.setdefault(field, []).append(name)
    names = dict.fromkeys([*readers, *FIELDS_BESIDE_TASKS[stream]])
    fields = [Field(name, readers.get(name, []), table.fields.get(name)) for name in names]
    return ColumnCheck(_columns(table), fields, table.sheet, table.title_rows, problem)


def _columns(table: Table) -> list[Column]:
    sample = [row.cells for row in islice(filter(table.is_data, table.rows), SAMPLE_ROWS)]
    columns = []
    for index, heading in enumerate(table.headings):
        cells = (row[index][:MAX_EXAMPLE_CHARACTERS] for row in sample if index < len(row))
        distinct = dict.fromkeys(filter(None, map(clean_cell, cells)))
        columns.append(Column(heading, list(distinct)[:MAX_EXAMPLES]))
    return columns
