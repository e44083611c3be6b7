"""Finds the catalogue's entries by any spelling of their names."""

import re
from collections.abc import Iterator, Sequence
from enum import IntEnum

import msgspec

from models.entities import names
from models.entities.catalog import Entry
from models.entities.entity_types import types_of
from models.entities.names import Words
from models.results import EntityType

_IN_BRACKETS = re.compile(r"(.*\S)\s+\([^()]+\)")


class Source(IntEnum):
    """Where a spelling comes from, the most trusted first."""

    NAME = 0
    ALIAS = 1
    SHORTENED = 2
    """"Cisco" from "Cisco Systems"."""
    UNQUALIFIED = 3
    """"Paris" from "Paris, Texas"."""
    INITIALS = 4


class Spelling(msgspec.Struct, frozen=True, gc=False):
    entry: Entry
    written: str
    source: Source

    @property
    def types(self) -> tuple[EntityType, ...]:
        if known := types_of(self.entry.types):
            return known
        return ("ORG",) if names.has_legal_form(names.words_of(self.entry.name)) else ()


class CatalogIndex:
    def __init__(self, entries: Sequence[Entry]) -> None:
        self._by_key: dict[str, list[Spelling]] = {}
        self.phrases: list[Words] = []
        """The names and aliases to look for in running text."""
        for entry in entries:
            for written, words, source in _spellings(entry):
                spelling = Spelling(entry, written, source)
                self._by_key.setdefault("".join(words), []).append(spelling)
                if source <= Source.ALIAS:
                    self.phrases.append(words)

    def find(self, key: str) -> list[Spelling]:
        return self._by_key.get(key, [])


def _spellings(entry: Entry) -> Iterator[tuple[str, Words, Source]]:
    types = types_of(entry.types)
    for position, written in enumerate((entry.name, *entry.aliases)):
        if written.endswith(")") and (qualified := _IN_BRACKETS.fullmatch(written)):
            written = qualified[1]
        words = names.words_of(written)
        if not (core := names.core_of(words)):
            continue
        yield written, core, Source.ALIAS if position else Source.NAME
        if len(core) == 1:
            continue
        if "PER" in types:
            if len(short := tuple(w for w in core if len(w) > 1)) in range(2, len(core)):
                yield written, short, Source.SHORTENED
            continue
        if "LOC" not in types and (short := _shortened(core)) != core:
            yield written, short, Source.SHORTENED
        if "," in written and types != ("ORG",):
            place = names.core_of(names.words_of(written.partition(",")[0]))
            if place and place != core:
                yield written, place, Source.UNQUALIFIED
        if not position and len(words) > 2 and types[:1] == ("ORG",):
            for letters in names.acronyms_of(core) | names.acronyms_of(words):
                if len(letters) > 2:
                    yield written, (letters,), Source.INITIALS


_DROPPABLE = names.GROUP_WORDS | names.TRADE_WORDS


def _shortened(core: Words) -> Words:
    return names.without_last(core, _DROPPABLE)
