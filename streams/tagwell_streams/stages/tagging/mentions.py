"""Builds the text that an entity model reads, and maps its spans back to a record's fields."""

import re
from bisect import bisect_right

from tagwell_models.interface import COMPANY_NAMES, ENTITIES
from tagwell_models.results import FoundEntity
from tagwell_streams.events import Mention, MentionedEntity, Record

ENTITY_MODEL_OF = {"pages": ENTITIES, "companies": ENTITIES, "registrations": COMPANY_NAMES}
FIELDS = {"pages": ("title", "text"), "companies": ("description",), "registrations": ("company",)}
_WORDS = re.compile(r"\S+(?: \S+)*")


class EntityInput:
    """The fields of a record that hold entities, joined into one text.

    Whitespace is normalised, so a change to whitespace alone needs no inference.
    """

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
                    parts.append(_separator(gap))
                    length += len(parts[-1])
                self._starts.append(length)
                self._sources.append((field, run.start()))
                parts.append(run[0])
                length += len(run[0])
                previous_end = run.end()
        self.text = "".join(parts)

    def place(self, entity: FoundEntity) -> MentionedEntity:
        """Convert an entity's spans in `text` into mentions in the record's fields."""
        mentions = []
        for start, end in entity.spans:
            field, first = self._source(start)
            _, last = self._source(end - 1)
            mentions.append(Mention(field, first, last + 1))
        return MentionedEntity(entity.id, entity.name, entity.type, entity.linked, tuple(mentions))

    def _source(self, position: int) -> tuple[str, int]:
        """Return the field, and the offset in it, of a position in `text`."""
        run = bisect_right(self._starts, position) - 1
        field, start = self._sources[run]
        return field, start + position - self._starts[run]


def _separator(gap: str | None) -> str:
    """Normalise the whitespace between two runs of words. None is the gap between two fields."""
    if gap is None:
        return "\n\n"
    return "\n" if "\n" in gap else " "
