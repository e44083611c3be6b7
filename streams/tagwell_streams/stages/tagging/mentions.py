"""The text that an entity model reads of a record, and the way back to the record's fields."""

import re
from bisect import bisect_right

from tagwell_models.interface import COMPANY_NAMES, ENTITIES
from tagwell_models.results import FoundEntity
from tagwell_streams.events import Mention, MentionedEntity, Record

ENTITY_MODEL_OF = {"pages": ENTITIES, "companies": ENTITIES, "registrations": COMPANY_NAMES}
FIELDS = {"pages": ("title", "text"), "companies": ("description",), "registrations": ("company",)}
_WORDS = re.compile(r"\S+(?: \S+)*")


class EntityInput:
    """Spacing is normalised, so a change to spacing alone needs no inference."""

    def __init__(self, stream: str, record: Record) -> None:
        parts: list[str] = []
        self._starts: list[int] = []
        self._sources: list[tuple[str, int]] = []
        length = 0
        for field in FIELDS[stream]:
            value = record.get(field) or ""
            previous_end: int | None = None
            for run in _WORDS.finditer(value):
                if parts:
                    gap = None if previous_end is None else value[previous_end : run.start()]
                    parts.append("\n\n" if gap is None else "\n" if "\n" in gap else " ")
                    length += len(parts[-1])
                self._starts.append(length)
                self._sources.append((field, run.start()))
                parts.append(run[0])
                length += len(run[0])
                previous_end = run.end()
        self.text = "".join(parts)

    def place(self, entity: FoundEntity) -> MentionedEntity:
        mentions = []
        for start, end in entity.spans:
            field, first = self._source(start)
            mentions.append(Mention(field, first, self._source(end - 1)[1] + 1))
        return MentionedEntity(entity.id, entity.name, entity.type, entity.linked, tuple(mentions))

    def _source(self, position: int) -> tuple[str, int]:
        run = bisect_right(self._starts, position) - 1
        field, start = self._sources[run]
        return field, start + position - self._starts[run]
