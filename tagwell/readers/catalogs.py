"""Reads a file of entities for `tagwell catalog import`."""

import re
from pathlib import Path

from tagwell.readers.fields import (
    build_each,
    duplicate_ids,
    list_field,
    raise_for_problems,
    text_field,
)
from tagwell.readers.rows import Row, read_rows
from tagwell.readers.sources import name_of
from tagwell_core.errors import TagwellError
from tagwell_models.entities.catalog import CatalogEntry

# Split at its comma, "Acme, Inc." would make "Inc." a name of the company.
_NAME_WITH_LEGAL_FORM = re.compile(
    r"[^,|;\n]+, *(inc|incorporated|ltd|limited|l\.?l\.?[cp]|l\.?p|plc|corp|co|s\.a|jr|sr)\.?",
    re.IGNORECASE,
)


def read_entries(file: str | Path) -> list[CatalogEntry]:
    """Return all the entries, or raise an error that names the rows to fix."""
    entries, problems = build_each(read_rows(file, CatalogEntry.__struct_fields__), _entry)
    raise_for_problems(file, problems + duplicate_ids((line, entry.id) for line, entry in entries))
    if not entries:
        raise TagwellError(f"{name_of(file)} has no entries. Each needs an id and a name.")
    return [entry for _, entry in entries]


def _entry(row: Row) -> CatalogEntry:
    return CatalogEntry(
        id=text_field(row, "id", required=True),
        name=text_field(row, "name", required=True),
        aliases=list_field(row, "aliases", _NAME_WITH_LEGAL_FORM.fullmatch),
        types=list_field(row, "types"),
        description=text_field(row, "description"),
    )
