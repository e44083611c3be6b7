"""Finds the catalogue's entries by any spelling of their names."""

import re
from collections.abc import Iterator, Sequence
from enum import IntEnum
from pathlib import Path

import msgspec

from tagwell_core.errors import check_format
from tagwell_models.entities import names, people
from tagwell_models.entities.catalog import CatalogEntry, read_catalog, write_catalog
from tagwell_models.entities.entity_types import types_of
from tagwell_models.entities.names import Words
from tagwell_models.results import EntityType

FORMAT = 1
CATALOG = "catalog.json"
INDEX = "index.json"
MAX_LOOSE = 50

_IN_BRACKETS = re.compile(r" \([^()]+\)$")
_DROPPABLE = names.GROUP_WORDS | names.TRADE_WORDS | {"com"}


class Source(IntEnum):
    """Where a spelling comes from, the most trusted first."""

    NAME = 0
    ALIAS = 1
    SHORTENED = 2
    """Cisco, from "Cisco Systems"."""
    UNQUALIFIED = 3
    """Paris, from "Paris, Texas"."""
    INITIALS = 4
    SURNAME = 5
    PART = 6
    """Senate, from "United States Senate" or "Senate of Canada"."""
    START = 7
    """Goldman, from "Goldman Sachs"."""


class Spelling(msgspec.Struct, frozen=True, gc=False):
    entry: CatalogEntry
    written: str
    source: Source

    @property
    def types(self) -> tuple[EntityType, ...]:
        if known := types_of(self.entry.types):
            return known
        return ("ORG",) if names.has_legal_form(names.words_of(self.entry.name)) else ()


class _Stored(msgspec.Struct):
    format: int
    keys: dict[str, msgspec.Raw] = {}
    """For each key, its spellings: the entry's position, the name's position, and the source."""
    phrases: dict[str, msgspec.Raw] = {}
    """The names and aliases to look for in running text, by their first word."""


_SPELLINGS = msgspec.json.Decoder(list[tuple[int, int, Source]])
_PHRASES = msgspec.json.Decoder(list[Words])


def write_index(folder: Path, entries: Sequence[CatalogEntry]) -> None:
    """Normalising every name takes seconds for a large catalogue, so no load does it."""
    keys: dict[str, list[tuple[int, int, Source]]] = {}
    phrases: dict[str, list[Words]] = {}
    for position, entry in enumerate(entries):
        for name, words, source in _spellings(entry):
            keys.setdefault("".join(words), []).append((position, name, source))
            if source <= Source.ALIAS:
                phrases.setdefault(words[0], []).append(words)
    write_catalog(folder / CATALOG, entries)
    stored = {"format": FORMAT, "keys": keys, "phrases": phrases}
    (folder / INDEX).write_bytes(msgspec.json.encode(stored))


class CatalogIndex:
    """Opens what `write_index` wrote, and decodes only the parts that are asked for."""

    def __init__(self, folder: Path) -> None:
        self._stored = msgspec.json.decode((folder / INDEX).read_bytes(), type=_Stored)
        check_format(self._stored.format, FORMAT, str(folder / INDEX))
        self._entries = read_catalog(folder / CATALOG)

    def __len__(self) -> int:
        return len(self._entries)

    def find(self, key: str) -> list[Spelling]:
        """Without the loose spellings if many entries share them, since those tell nothing."""
        listed = _SPELLINGS.decode(self._stored.keys.get(key, b"[]"))
        loose = [spelling for spelling in listed if spelling[2] >= Source.INITIALS]
        if len(loose) > MAX_LOOSE:
            listed = [spelling for spelling in listed if spelling[2] < Source.INITIALS]
        found = []
        for position, name, source in listed:
            entry = self._entries[position]
            found.append(Spelling(entry, _names_of(entry)[name], source))
        return found

    def phrases(self, first_word: str) -> list[Words]:
        return _PHRASES.decode(self._stored.phrases.get(first_word, b"[]"))


def _names_of(entry: CatalogEntry) -> list[str]:
    """Without what only tells namesakes apart: "Mercury (planet)" is written "Mercury"."""
    return [_IN_BRACKETS.sub("", name) for name in (entry.name, *entry.aliases)]


def _spellings(entry: CatalogEntry) -> Iterator[tuple[int, Words, Source]]:
    types = types_of(entry.types)
    for position, written in enumerate(_names_of(entry)):
        words = names.words_of(written)
        if len(written) > names.LONGEST_NAME or not (core := names.core_of(words)):
            continue
        yield position, core, Source.ALIAS if position else Source.NAME
        if len(core) == 1:
            continue
        if "PER" in types:
            if (short := people.without_middle_names(core)) != core:
                yield position, short, Source.SHORTENED
            if not position:
                yield position, people.surname_of(core), Source.SURNAME
            continue
        if "LOC" not in types and (short := names.without_last(core, _DROPPABLE)) != core:
            yield position, short, Source.SHORTENED
        if "," in written and types != ("ORG",):
            place = names.core_of(names.words_of(written.partition(",")[0]))
            if place and place != core:
                yield position, place, Source.UNQUALIFIED
        if not position and types[:1] != ("LOC",):
            for part, _ in names.parts_of(core):
                yield position, part, Source.PART
        if not position and types[:1] == ("ORG",):
            for cut in range(1, min(len(core), 3)):
                yield position, core[:cut], Source.START
        if not position and len(words) > 2 and types[:1] == ("ORG",):
            for letters in names.acronyms_of(core) | names.acronyms_of(words):
                if len(letters) > 2:
                    yield position, (letters,), Source.INITIALS
