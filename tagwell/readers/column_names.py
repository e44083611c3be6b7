"""Decides which column of a table holds which field."""

import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import msgspec

from tagwell_core.errors import TagwellError

_PREFIX = re.compile(
    r"^(what is |what s |please (enter|select) )?(your|ihre?|votre|uw|su|tu) "
    r"|^(lead|contact|attendee|registrant|invitee|participant) "
)
_SUFFIX = re.compile(r" (required|optional|text only|pflichtfeld|obligatoire|obligatorio|c)$")
"""What forms and reports put around a heading. Salesforce ends a custom field with `__c`."""
_SALUTATION = re.compile(
    r"(mrs?|ms|mx|miss|dr|prof(\.? dr)?|sir|herr|frau|m|mme|mlle|sra?|srta|sig(\.ra)?|dott|dhr"
    r"|mevr|ing|ir|drs|mag|dipl\.?-ing)\.?",
    re.IGNORECASE,
)
_CRM_STAGE = re.compile(
    r"(\w+ qualified )?lead|contact|[ms]ql|subscriber|opportunity|customer|evangelist",
    re.IGNORECASE,
)
_OTHER_MEANINGS = {"job_title": _SALUTATION, "attendee_type": _CRM_STAGE}
"""A usual column is not a field's if most of its values are like this."""
_ACCENT = re.compile("[\u0300-\u036f]")


class MappedFile(str):
    """A file's name, with what `--map` and `--id-source` say of its rows.

    It is a string, so it reaches the reader through every service that takes a file's name.
    """

    columns: Mapping[str, str]
    """The heading of the column for each field. An empty one means that no column is."""
    id_source: str | None

    @classmethod
    def of(
        cls, file: str | Path, columns: Mapping[str, str] | None, id_source: str | None = None
    ) -> "MappedFile":
        mapped = cls(file)
        mapped.columns = columns or {}
        mapped.id_source = id_source
        return mapped


class ColumnNames:
    """The fields that a caller reads, and the headings by which it finds their columns.

    A field's column is the one that the user mapped to it, else the one with its name, else one
    with a name that is usual in exports of `stream`.
    """

    def __init__(
        self,
        expect: Collection[str],
        file: str | Path = "",
        *,
        stream: str | None = None,
        optional: Collection[str] = (),
        usual_unless: str | None = None,
        never_guessed: Collection[str] = (),
        keeps_heading: Callable[[str], bool] = lambda heading: False,
    ) -> None:
        """Raise an error if the file's `--map` names a field that the caller does not read.

        `optional` fields are read only from mapped and usual columns. A table that has the field
        `usual_unless` is read without the usual names, and the fields in `never_guessed` always
        are. `keeps_heading` says which usual columns are given under their own names too.
        Wherever `text` or `message` is expected, so is `turns`.
        """
        has_text = not {"text", "message"}.isdisjoint(expect)
        self.expect = [*expect, "turns"] if has_text else expect
        self.mapped = file.columns if isinstance(file, MappedFile) else {}
        self.id_source = file.id_source if isinstance(file, MappedFile) else None
        self.never_guessed = never_guessed
        self.keeps_heading = keeps_heading
        # Of two fields that match one heading, the last one gets it.
        self._exact = {_letters(field): field for field in self.expect}
        self._usual = _usual_names(stream) if stream else {}
        self._usual_unless = usual_unless
        self._known = {*self.expect, *optional}
        unknown = [field for field in self.mapped if field not in self._known]
        if unknown and expect:
            raise TagwellError(
                f"There is no field {unknown[0]!r} to map a column to. Write FIELD=COLUMN, "
                f"where the field is one of {', '.join(sorted(self._known))}."
            )

    def count_known(self, headings: Sequence[str], *, usual: bool = True) -> int:
        """Return how many fields a row would give a column to, if it were the header."""
        mapped = {
            _letters(heading): field
            for field, heading in self.mapped.items()
            if _letters(heading) and not _is_column_number(heading, headings)
        }
        found = {
            mapped.get(_letters(heading))
            or self._exact.get(_letters(heading))
            or (self._usual_field(heading)[0] if usual else None)
            for heading in headings
        }
        return len(found - {None})

    def assign(self, headings: Sequence[str], sample: Sequence[Sequence[str]]) -> dict[str, int]:
        """Return the index of each field's column. `sample` is the table's first rows."""
        taken = {
            field: _find_heading(field, heading, headings)
            for field, heading in self.mapped.items()
            if heading
        }
        mapped_indexes = set(taken.values())
        for index, heading in enumerate(headings):
            field = self._exact.get(_letters(heading))
            if field is None or field in self.mapped or index in mapped_indexes:
                continue
            # MongoDB's `_id` and JSON-LD's `@type` may stand beside a record's own.
            if heading.startswith(("_", "@")) and field in headings and heading != field:
                continue
            if field in taken:
                raise TagwellError(
                    f"more than one column is named {field!r}. Rename or remove all but one, "
                    f"or choose one by its number: --map {field}={taken[field] + 1}"
                )
            taken[field] = index
        if self._usual_unless not in taken:
            taken |= self._assign_usual(headings, sample, taken)
        return dict(sorted(taken.items(), key=lambda item: item[1]))

    def is_guess(self, field: str, heading: str) -> bool:
        """Return whether a field's column was found only by a usual name."""
        return field not in self.mapped and not is_named(heading, field)

    def with_id_source(self, values: dict[str, Any]) -> dict[str, Any]:
        """Give a row the `--id-source`, unless it names its own or the caller reads none."""
        if self.id_source and "id_source" in self._known and not values.get("id_source"):
            return values | {"id_source": self.id_source}
        return values

    def _assign_usual(
        self, headings: Sequence[str], sample: Sequence[Sequence[str]], taken: Mapping[str, int]
    ) -> dict[str, int]:
        """Give each remaining field the likeliest of its usual columns that has any values."""
        candidates = []
        for index, heading in enumerate(headings):
            field, rank = self._usual_field(heading)
            if field is None or field in taken or field in self.mapped or index in taken.values():
                continue
            values = [row[index].strip() for row in sample if "".join(row[index : index + 1])]
            other = _OTHER_MEANINGS.get(field)
            others = sum(bool(other and other.fullmatch(value)) for value in values)
            if others <= len(values) / 2:
                candidates.append((not any(values), rank, index, field))
        chosen = {field: index for *_, index, field in sorted(candidates, reverse=True)}
        if "html" in taken:
            # A page's `text` would be read in place of its HTML.
            chosen.pop("text", None)
        return chosen

    def _usual_field(self, heading: str) -> tuple[str | None, int]:
        """Return the field that a heading usually means, and its rank among that field's names."""
        words = " ".join(_words(heading.replace("#", " number ")))
        stem = _SUFFIX.sub("", words)
        for spelling in (words, stem, _PREFIX.sub("", stem)):
            field, rank = self._usual.get(_unaccented(spelling), (None, 0))
            if field in self._known:
                return field, rank
        return None, 0


def parse_mappings(mappings: Iterable[str]) -> dict[str, str]:
    """Return the heading that each FIELD=COLUMN gives a field."""
    columns = {}
    for mapping in mappings:
        field, equals, heading = (part.strip() for part in mapping.partition("="))
        if not field or not equals or field in columns:
            raise TagwellError(
                f"The mapping {mapping!r} can't be used. Write FIELD=COLUMN once for a field, "
                "as in 'job_title=Your role'."
            )
        columns[field] = heading
    return columns


def is_named(heading: str, field: str) -> bool:
    """Return whether a heading is a field's name, whatever its case, spaces and punctuation."""
    return _letters(heading) == _letters(field)


def snake_case(heading: str) -> str:
    return "_".join(_words(heading))


def _find_heading(field: str, wanted: str, headings: Sequence[str]) -> int:
    """Find a column by its heading as written, else loosely, else by its number from 1."""
    for normalize in (str.strip, _letters):
        spellings = [normalize(heading) for heading in headings]
        if normalize(wanted) and normalize(wanted) in spellings:
            return spellings.index(normalize(wanted))
    if _is_column_number(wanted, headings):
        return int(wanted) - 1
    found = ", ".join(repr(heading[:40]) for heading in headings[:60] if heading)
    raise TagwellError(f"there is no column {wanted!r} to read as {field}. Found: {found}.")


def _is_column_number(wanted: str, headings: Sequence[str]) -> bool:
    return wanted.isdecimal() and 1 <= int(wanted) <= len(headings)


@cache
def _usual_names(stream: str) -> dict[str, tuple[str, int]]:
    """Map each usual heading in a stream's exports to its field and its rank."""
    data = Path(__file__).with_name("usual_columns.yaml").read_bytes()
    fields = msgspec.yaml.decode(data, type=dict[str, dict[str, list[str]]]).get(stream, {})
    return {
        _unaccented(name): (field, rank)
        for field, names in fields.items()
        for rank, name in enumerate(names)
    }


def _words(heading: str) -> list[str]:
    # The cut keeps the search for a header quick among cells that hold whole pages.
    text = unicodedata.normalize("NFKC", heading[:200]).lower()
    kept = "".join(char if unicodedata.category(char)[0] in "LMN" else " " for char in text)
    return kept.split()


def _letters(heading: str) -> str:
    return "".join(_words(heading))


def _unaccented(heading: str) -> str:
    return _ACCENT.sub("", unicodedata.normalize("NFD", _letters(heading)))
