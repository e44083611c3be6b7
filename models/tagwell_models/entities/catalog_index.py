"""The index that finds the catalogue's entries by any spelling of their names."""

import re
from collections.abc import Iterator, Sequence
from enum import IntEnum
from itertools import accumulate
from pathlib import Path

import msgspec

from tagwell_core.errors import check_format
from tagwell_models.entities import person_names
from tagwell_models.entities.catalog import CatalogEntry, read_catalog, write_catalog
from tagwell_models.entities.entity_types import types_of
from tagwell_models.entities.name_normalization import (
    GROUP_WORDS,
    MAX_NAME_LENGTH,
    TRADE_WORDS,
    Words,
    acronyms_of,
    base_name,
    has_legal_form,
    name_words,
    parts_of,
    without_last,
)
from tagwell_models.entities.passage import WORD
from tagwell_models.entities.scripts import is_unspaced
from tagwell_models.results import EntityType

FORMAT = 1
CATALOG = "catalog.json"
INDEX = "index.json"
MAX_PARTIAL_SPELLINGS = 50
"""Initials or a piece of a name that more entries share than this identify none of them."""

_IN_BRACKETS = re.compile(r" \([^()]+\)$")
_DROPPABLE = GROUP_WORDS | TRADE_WORDS | {"com"}


class SpellingSource(IntEnum):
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
    """One way to write an entry's name."""

    entry: CatalogEntry
    written: str
    source: SpellingSource

    @property
    def types(self) -> tuple[EntityType, ...]:
        known = types_of(self.entry.types)
        if known:
            return known
        return ("ORG",) if has_legal_form(name_words(self.entry.name)) else ()


class _StoredIndex(msgspec.Struct):
    format: int
    keys: dict[str, msgspec.Raw] = {}
    """For each key, its spellings: the entry's position, the name's position, and the source."""
    phrases: dict[str, msgspec.Raw] = {}
    """The names and aliases to look for in running text, by their first word."""


_SPELLINGS = msgspec.json.Decoder(list[tuple[int, int, SpellingSource]])
_PHRASES = msgspec.json.Decoder(list[Words])


def write_index(folder: Path, entries: Sequence[CatalogEntry]) -> None:
    """Write the catalogue and its index.

    Normalising every name takes seconds for a large catalogue, so it is done here and not at load.
    """
    keys: dict[str, list[tuple[int, int, SpellingSource]]] = {}
    phrases: dict[str, list[Words]] = {}
    for position, entry in enumerate(entries):
        for name, words, source in _spellings(entry):
            keys.setdefault("".join(words), []).append((position, name, source))
            if source <= SpellingSource.ALIAS:
                phrase = _as_in_text(_names_of(entry)[name], words)
                phrases.setdefault(phrase[0], []).append(phrase)
    write_catalog(folder / CATALOG, entries)
    stored = {"format": FORMAT, "keys": keys, "phrases": phrases}
    (folder / INDEX).write_bytes(msgspec.json.encode(stored))


class CatalogIndex:
    """Opens what `write_index` wrote, and decodes only the parts that are asked for."""

    def __init__(self, folder: Path) -> None:
        self._stored = msgspec.json.decode((folder / INDEX).read_bytes(), type=_StoredIndex)
        check_format(self._stored.format, FORMAT, str(folder / INDEX))
        self._entries = read_catalog(folder / CATALOG)

    def __len__(self) -> int:
        return len(self._entries)

    def find(self, key: str) -> list[Spelling]:
        """Return the spellings with this key, less the partial ones if too many share it."""
        encoded = self._stored.keys.get(key)
        if encoded is None:
            return []
        listed = _SPELLINGS.decode(encoded)
        partial_count = sum(source >= SpellingSource.INITIALS for _, _, source in listed)
        found = []
        for position, name, source in listed:
            if source < SpellingSource.INITIALS or partial_count <= MAX_PARTIAL_SPELLINGS:
                entry = self._entries[position]
                found.append(Spelling(entry, _names_of(entry)[name], source))
        return found

    def phrases(self, first_word: str) -> list[Words]:
        """Return the names and aliases that start with this word."""
        return _PHRASES.decode(self._stored.phrases.get(first_word, b"[]"))


def _as_in_text(written: str, words: Words) -> Words:
    """Split these words of a name further, as a passage does in a script with no spaces."""
    if not is_unspaced(written):
        return words
    parts = [part for word in WORD.findall(written) for part in name_words(word)]
    key = "".join(words)
    start = "".join(parts).find(key)
    ends = accumulate(map(len, parts))
    kept = (part for part, end in zip(parts, ends, strict=True) if start < end <= start + len(key))
    return tuple(kept) or words


def _names_of(entry: CatalogEntry) -> list[str]:
    """Return the name and aliases without qualifiers: "Mercury (planet)" is written "Mercury"."""
    return [_IN_BRACKETS.sub("", name) for name in (entry.name, *entry.aliases)]


def _spellings(entry: CatalogEntry) -> Iterator[tuple[int, Words, SpellingSource]]:
    """Yield each spelling to index, with the position of the name that it comes from."""
    types = types_of(entry.types)
    for position, written in enumerate(_names_of(entry)):
        is_alias = position > 0
        words = name_words(written)
        base = base_name(words)
        if len(written) > MAX_NAME_LENGTH or not base:
            continue
        yield position, base, SpellingSource.ALIAS if is_alias else SpellingSource.NAME
        if len(base) == 1:
            continue
        if "PER" in types:
            short = person_names.without_middle_names(base)
            if short != base:
                yield position, short, SpellingSource.SHORTENED
            if not is_alias:
                yield position, person_names.surname_of(base), SpellingSource.SURNAME
            continue
        short = without_last(base, _DROPPABLE)
        if "LOC" not in types and short != base:
            yield position, short, SpellingSource.SHORTENED
        if "," in written and types != ("ORG",):
            place = base_name(name_words(written.partition(",")[0]))
            if place and place != base:
                yield position, place, SpellingSource.UNQUALIFIED
        if is_alias:
            continue
        if types[:1] != ("LOC",):
            for part, _ in parts_of(base):
                yield position, part, SpellingSource.PART
        if types[:1] == ("ORG",):
            for cut in range(1, min(len(base), 3)):
                yield position, base[:cut], SpellingSource.START
            if len(words) > 2:
                for letters in acronyms_of(base) | acronyms_of(words):
                    if len(letters) > 2:
                        yield position, (letters,), SpellingSource.INITIALS
