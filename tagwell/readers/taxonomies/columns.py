"""Works out which column of a published table holds each of a label's fields."""

import math
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import takewhile

from tagwell.readers.cells import Row
from tagwell.readers.taxonomies.languages import UNTAGGED, language_tag
from tagwell_core.errors import TagwellError
from tagwell_models.taxonomy.tree import Label

HEADER_NAMES = (
    *Label.__struct_fields__,
    *("code", "title", "level", "parent_code", "parent_id", "unique_id", "tier_1", "level_1"),
    *("newscode_uri", "concept_uri", "iab_code", "isco_08_code", "isco_88_code", "seq_no"),
    *(f"{year}_naics_code" for year in range(1997, 2050, 5)),
)
"""A row with one of these is the header, whatever titles stand above it."""
_OF_PARENT = r"parent|broader|superior|übergeordnet\w*?"
_OWN = rf"(?!(\w+_)?({_OF_PARENT})(_|$)|(level|tier)_?\d)(\w+_)?"
"""Words that qualify a column's name, but don't make it another label's."""
_PATTERNS = {
    "id": (
        "id",
        _OWN + r"\w*qcode\w*",
        "concept_uri",
        "unique_id|code",
        _OWN + "(code|id)",
        "uri|key",
    ),
    "name": (
        "name",
        "pref(erred)?_?label",
        _OWN + "(name|label|title)",
        _OWN + "(category|term|topic|heading|bezeichnung|libellé|nom|nombre)",
    ),
    "parent": ("parent", rf"({_OF_PARENT})(_\w+)?_?(code|id|uri)", rf"({_OF_PARENT})(_\w+)?"),
    "description": ("description", _OWN + "(description|definition|beschreibung)"),
    "aliases": ("aliases", "alias|synonyms?|alt(ernative)?_?(labels?|names?)|keywords"),
    "retired": ("retired", "retired_?date|deprecated"),
}
"""The column names of each field. An earlier pattern wins."""
_LEVEL = re.compile(r"(tier|level|l)_?(\d)(_\w+)?")
_NAMED_LEVELS = ("category", "subcategory", "subsubcategory")
_WORD = re.compile(r"[^\W\d_]{2}")
_DIGIT = re.compile(r"\d")
_NO_NAME = re.compile(r"\S*(?:[\d@_]|://)\S*|.*\b\d\d?\b.*\b\d{4}\b.*")
"""A code, an address or a date."""
_BOOKKEEPING = re.compile(
    r"(^|_)(owner|author|editor|contact|by|created|updated|modified|date|status|slug|url"
    r"|notes?|comments?|remarks?)(_|$)"
)
MIN_DESCRIPTION_RATIO = 2
MIN_SHARE_OF_NAMES = 0.8
"""A column with an unknown heading holds the names if this share of its cells are unique words."""


@dataclass(frozen=True)
class Columns:
    """A table's column for each field. Names and descriptions have one for each language."""

    id: str | None
    parent: str | None
    aliases: str | None
    retired: str | None
    names: dict[str, str]
    descriptions: dict[str, str]
    levels: list[str]
    """The columns that spell out a label's path, from the top level down."""


def find_columns(columns: Sequence[str], rows: Sequence[Row], name: str) -> Columns:
    """Assign the columns, or raise an error if two could be the same field."""
    levels = _level_columns(columns)
    free = [column for column in columns if column not in levels]
    single: dict[str, str | None] = {}
    for field in ("id", "parent", "aliases", "retired"):
        found = _matching(field, free)
        if field == "parent" and f"parent_{single['id']}" in found:
            # Eurostat's tables have both a parent's id and its code.
            found = [f"parent_{single['id']}"]
        single[field] = _only(found, field, name)
        free = [column for column in free if column != single[field]]
    names = _by_language("name", free, name)
    descriptions = _by_language("description", free, name)
    if not names and not levels:
        guess = _guess_name_column(free, single["id"], descriptions.values(), rows)
        # A column after the description may as well be a remark on it.
        ahead = takewhile(lambda column: column not in descriptions.values(), free)
        if guess and (guess in ahead or single["id"] in (f"{guess}_code", f"{guess}_id")):
            names = {UNTAGGED: guess}
        elif guess and "id" not in columns:
            raise TagwellError(
                f"{name}: the labels' names may be in {guess!r} or in the description. "
                "Call the right column Name."
            )
    if not names and not levels and "id" not in columns:
        # Eurostat's tables, and many in-house ones, call a code's name its description.
        names = descriptions
        descriptions = {}
    return Columns(**single, names=names, descriptions=descriptions, levels=levels)


def _guess_name_column(
    columns: Sequence[str],
    id_column: str | None,
    descriptions: Collection[str],
    rows: Sequence[Row],
) -> str | None:
    """Return the column of names in a list that calls its labels by a word of its own.

    That is `Track` beside `Track Code`, or else the first column of short names.
    """
    namesake = re.sub(r"_(code|id)$", "", id_column or "")
    if namesake in columns and len(set(_cells(namesake, rows))) >= MIN_SHARE_OF_NAMES * len(rows):
        return namesake
    if id_column == "id" and not all(map(_DIGIT.search, _cells("id", rows))):
        # In Tagwell's own layout, ids that are words are the names too.
        return None
    # A description that is no longer than the name would be is itself the name.
    lengths = [_length(column, rows) / MIN_DESCRIPTION_RATIO for column in descriptions]
    longest = min(lengths, default=math.inf)
    for column in (column for column in columns if column not in descriptions):
        is_unknown = column not in Label.__struct_fields__ and not _BOOKKEEPING.search(column)
        if is_unknown and _holds_names(column, rows) and _length(column, rows) <= longest:
            return column
    return None


def _holds_names(column: str, rows: Sequence[Row]) -> bool:
    cells = set(_cells(column, rows))
    names = [cell for cell in cells if _WORD.search(cell) and not _NO_NAME.fullmatch(cell)]
    return len(names) >= MIN_SHARE_OF_NAMES * len(rows)


def _length(column: str, rows: Sequence[Row]) -> int:
    return sum(map(len, _cells(column, rows)))


def _cells(column: str, rows: Sequence[Row]) -> list[str]:
    return [str(row.values.get(column) or "") for row in rows]


def _level_columns(columns: Sequence[str]) -> list[str]:
    numbered = {int(match[2]): match[0] for match in map(_LEVEL.fullmatch, columns) if match}
    if 1 in numbered and len(numbered) == sum(bool(_LEVEL.fullmatch(x)) for x in columns):
        return [numbered[number] for number in sorted(numbered)]
    spelled = {column.replace("_", ""): column for column in columns}
    named = [spelled[level] for level in _NAMED_LEVELS if level in spelled]
    return named if len(named) > 1 else []


def _matching(field: str, columns: Sequence[str]) -> list[str]:
    """Return the columns that match the field's earliest pattern that any matches."""
    for pattern in _PATTERNS[field]:
        found = [column for column in columns if re.fullmatch(pattern, column)]
        if found:
            return found
    return []


def _by_language(field: str, columns: Sequence[str], name: str) -> dict[str, str]:
    """Return the field's column for each language, such as `Name (de)` or `German name`."""
    bases: dict[str, dict[str, str]] = {}
    for column in columns:
        language, base = _split_language(column)
        bases.setdefault(language, {})[base] = column
    found = {}
    for language, by_base in bases.items():
        match = _only(_matching(field, list(by_base)), field, name)
        if match:
            found[language] = by_base[match]
    return found


def _split_language(column: str) -> tuple[str, str]:
    """Return the language that a column's name states, and the rest of that name."""
    words = column.split("_")
    for size in (2, 1):
        language = language_tag("_".join(words[-size:])) if len(words) > size else None
        if language:
            return language, "_".join(words[:-size])
    # Two letters in front are seldom a language, as in `US Title`.
    language = language_tag(words[0]) if len(words) > 1 and len(words[0]) > 2 else None
    return (language, "_".join(words[1:])) if language else (UNTAGGED, column)


def _only(found: Sequence[str], field: str, name: str) -> str | None:
    if len(found) > 1:
        raise TagwellError(
            f"In {name}, each of these columns could be a label's {field}: {', '.join(found)}. "
            f"Choose one with --map {field}=COLUMN."
        )
    return found[0] if found else None
