"""Reads the distinct texts of a file whose rows may be sent out for labelling."""

from dataclasses import dataclass, field

import msgspec

from tagwell.readers.examples import LABEL_COLUMNS
from tagwell.readers.records import task_columns, task_text, with_main_text
from tagwell.readers.rows import BadRow, Row, read_rows
from tagwell.readers.sources import name_of
from tagwell.reporting import Reporter, printable
from tagwell_core.errors import TagwellError
from tagwell_core.text import text_key
from tagwell_models.tasks import Task

MAX_CELL_CHARACTERS = 32_000
"""A spreadsheet breaks a row whose cell has over 32,767."""


@dataclass
class DistinctText:
    """A text, with the first row that has it and the number of rows that do."""

    text: str
    cells: dict[str, str]
    records: int = 0


@dataclass
class FileTexts:
    """A file's distinct texts, by their `text_key`."""

    unlabelled: dict[str, DistinctText] = field(default_factory=dict)
    labelled: dict[str, str] = field(default_factory=dict)
    """The texts of the rows that have a label. Other rows may have the same text and none."""
    bad_rows: int = 0


def read_distinct_texts(file: str, task: Task, reporter: Reporter) -> FileTexts:
    """Group a file's rows by the text that the task reads. Bad rows are reported and left out."""
    columns = list(dict.fromkeys(["text", *task.fields]))
    expected = task_columns(task, file, LABEL_COLUMNS)
    found = FileTexts()
    for row in reporter.counting(read_rows(file, expected), "rows"):
        if isinstance(row, BadRow):
            reporter.notice(f"line {row.line}: {printable(row.cause)}")
            found.bad_rows += 1
            continue
        cells = _as_cells(row, task)
        text = task_text(task, Row(row.line, cells, row.blank))
        if not text:
            continue
        key = text_key(text)
        if any(row.values.get(column) not in (None, "") for column in LABEL_COLUMNS):
            found.labelled[key] = text
        else:
            found.unlabelled.setdefault(key, DistinctText(text, cells)).records += 1
    if not found.unlabelled and not found.labelled:
        wanted = ", ".join(f"`{column}`" for column in columns)
        raise TagwellError(f"No row of {name_of(file)} has a text in any of {wanted}.")
    return found


def _as_cells(row: Row, task: Task) -> dict[str, str]:
    """Return a row's values as a table's cells, with a page's main text in place of its HTML."""
    values = row.values
    if task.stream == "pages":
        values = with_main_text(values) | {"html": None}
    cells = {
        column: _as_text(value)[:MAX_CELL_CHARACTERS]
        for column, value in values.items()
        if value is not None and column not in LABEL_COLUMNS
    }
    # With a column missing, `train` would read the row's `text` in place of the template.
    return cells | {name: "" for name in task.fields if name in row.blank and name not in cells}


def _as_text(value: object) -> str:
    if isinstance(value, list):
        return ", ".join(_as_text(item) for item in value if item is not None)
    return msgspec.json.encode(value).decode() if isinstance(value, dict) else str(value)
