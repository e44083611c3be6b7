"""Tags a table of pages, companies, views or interactions, through the event of each row."""

from collections.abc import Mapping, Sequence
from typing import Any

import msgspec
import pyarrow as pa

from tagwell.readers.cells import BadRow, Cells, Row
from tagwell.readers.records import as_record
from tagwell.readers.rows import with_transcript
from tagwell.readers.tables import Table
from tagwell.services.enrich import RowEnricher, Workspace
from tagwell.services.spreadsheets.tagger import Answer, TaggedRows, Tagger
from tagwell_models.results import Tag
from tagwell_models.tasks import Task
from tagwell_streams.events import Entity
from tagwell_streams.intake.envelopes import KEY_FIELDS
from tagwell_streams.intake.times import parse_time

TIME_FIELDS = ("at", "updated_at", "published_at")
STAND_IN_KEY = "https://rows.invalid/{}"
"""The key of a row in a table that has no column of keys. It is a valid id and a valid URL."""


class _Tagged(msgspec.Struct):
    """The part of an enriched event that fills the columns. A view has it under `page`."""

    tags: dict[str, Tag] = {}
    entities: tuple[Entity, ...] = ()
    page: "_Tagged | None" = None


class ContentTagger(Tagger):
    """Tags each row as it is written, whatever its times are. Rows that have keys are stored."""

    extra_fields = (("tagwell_entities", pa.list_(pa.string())),)

    def __init__(
        self, table: Table, tasks: Mapping[str, Task], workspace: Workspace, stream: str
    ) -> None:
        super().__init__(table, tasks)
        self._stream = stream
        key_field = KEY_FIELDS.get(stream)
        self._missing_key = None if key_field in table.fields else key_field
        self._storing = RowEnricher(workspace, stream)
        self._not_storing = RowEnricher(workspace.read_only(), stream)

    async def _tag(self, rows: Sequence[Cells]) -> TaggedRows:
        records = [with_transcript(self.table.named(row)) for row in rows]
        enricher = self._not_storing if self._missing_key else self._storing
        if "updated_at" in self.table.fields and not self._missing_key:
            # The state keeps a record's latest version, but an older row still gets its own tags.
            await self._storing.enrich([self._record(row, dated=True) for row in records])
            enricher = self._not_storing
        tagged = TaggedRows({name: [] for name in self.tasks}, [], [])
        for result in await enricher.enrich([self._record(row, dated=False) for row in records]):
            value = result[0].value if isinstance(result, list) and result else None
            event = msgspec.json.decode(value, type=_Tagged) if value else _Tagged()
            found = event.page or event
            for name, task in self.tasks.items():
                tagged.answers[name].append(Answer.of(found.tags.get(name), task))
            tagged.extras.append([entity.name for entity in found.entities] or None)
            tagged.errors.append(result.cause if isinstance(result, BadRow) else None)
        return tagged

    def _extra_cells(self, extra: list[str]) -> Sequence[Any]:
        return (extra,)

    def _record(self, row: Row | BadRow, *, dated: bool) -> Row | BadRow:
        """Return a row as a record with no times or, if `dated`, those that can be read."""
        if isinstance(row, BadRow):
            return row
        record = {
            field: value
            for field, value in as_record(self._stream, row).items()
            if field not in TIME_FIELDS or (dated and _is_time(value))
        }
        if self._missing_key:
            record[self._missing_key] = STAND_IN_KEY.format(row.line)
        return Row(row.line, record)


def _is_time(value: object) -> bool:
    try:
        parse_time(value)
    except ValueError:
        return False
    return True
