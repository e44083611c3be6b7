"""Defines the columns that are added to a table, and the interface of what fills them."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import pyarrow as pa
from more_itertools import duplicates_everseen

from tagwell.readers.cells import Cells
from tagwell.readers.tables import Table
from tagwell.writers.flat_events import label_columns
from tagwell_core.errors import TagwellError
from tagwell_models.results import Tag
from tagwell_models.tasks import Task

ERROR_COLUMN = "tagwell_error"


class Answer(NamedTuple):
    """A task's three cells in one row. They are empty if it abstained."""

    name: Any = None
    id: Any = None
    confidence: Any = None

    @classmethod
    def of(cls, tag: Tag | None, task: Task) -> "Answer | None":
        """Return a tag's cells, or None if the row had nothing for the task to read."""
        if tag is None or tag.reason == "empty":
            return None
        labels = [(label.name, label.id, label.confidence) for label in tag.labels]
        if not labels:
            return cls()
        return cls(*map(list, zip(*labels, strict=True))) if task.multi_label else cls(*labels[0])


@dataclass
class TaggedRows:
    """What was found in a batch of rows. Each list has an item for every row."""

    answers: dict[str, list[Answer | None]]
    extras: list[Any]
    """What the tagger needs to fill its own columns."""
    errors: list[str | None]


class Tagger(ABC):
    """Tags a table's rows: call `tag` for each batch, then `finish`, and then `columns`."""

    extra_fields: Sequence[tuple[str, pa.DataType]]
    """The columns between those of the tasks and the error."""

    def __init__(self, table: Table, tasks: Mapping[str, Task]) -> None:
        self.table = table
        self.tasks = tasks
        repeated = next(duplicates_everseen(name for name, _ in self.fields), None)
        if repeated:
            raise TagwellError(
                f"A task's name gives a second column {repeated}. "
                "Add the task under another name, and remove this one."
            )

    @property
    def fields(self) -> list[tuple[str, pa.DataType]]:
        """The name and type of each column that is added."""
        labels = [
            (column.name, column.type)
            for name, task in self.tasks.items()
            for column in label_columns(name, task)
        ]
        return [*labels, *self.extra_fields, (ERROR_COLUMN, pa.string())]

    async def tag(self, rows: Sequence[Cells]) -> TaggedRows:
        """Tag a batch. A row that is empty, repeats the header or is malformed gets no answers."""
        errors = list(map(self.table.error, rows))
        usable = [i for i, row in enumerate(rows) if not errors[i] and self.table.is_data(row)]
        tagged = await self._tag([rows[i] for i in usable])
        if len(usable) == len(rows):
            return tagged

        def spread(values: list[Any], others: list[Any]) -> list[Any]:
            for index, value in zip(usable, values, strict=True):
                others[index] = value
            return others

        return TaggedRows(
            {name: spread(found, [None] * len(rows)) for name, found in tagged.answers.items()},
            spread(tagged.extras, [None] * len(rows)),
            spread(tagged.errors, errors),
        )

    async def finish(self) -> None:  # noqa: B027
        """Work out what depends on all the rows."""

    def columns(self, tagged: TaggedRows) -> list[Sequence[Any]]:
        """Return the values of each added column for a batch that has at least one row."""
        blank = Answer()
        columns: list[Sequence[Any]] = []
        for name in self.tasks:
            columns += zip(*(answer or blank for answer in tagged.answers[name]), strict=True)
        no_extras = (None,) * len(self.extra_fields)
        extras = (no_extras if each is None else self._extra_cells(each) for each in tagged.extras)
        return [*columns, *zip(*extras, strict=True), tagged.errors]

    @abstractmethod
    async def _tag(self, rows: Sequence[Cells]) -> TaggedRows:
        """Tag rows that all have data."""

    @abstractmethod
    def _extra_cells(self, extra: Any) -> Sequence[Any]:
        """Return a row's cells in the columns of `extra_fields`."""
