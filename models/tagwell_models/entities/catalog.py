"""The catalogue: the entities that names are linked to."""

from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Annotated

import msgspec

from tagwell_core.atomic import write_atomically
from tagwell_core.errors import TagwellError, check_format
from tagwell_core.hashing import digest

FORMAT = 1
UNLINKED_PREFIX = "name:"
"""Starts the id of every entity that the catalogue lacks, so no entry's id may start with it."""

NotBlank = Annotated[str, msgspec.Meta(pattern=r"\S")]


class CatalogEntry(msgspec.Struct, frozen=True, omit_defaults=True, gc=False):
    id: NotBlank
    name: NotBlank
    aliases: tuple[str, ...] = ()
    types: tuple[str, ...] = ()
    """Free words, such as "Organization", "company" or "ORG"."""
    description: str = ""

    def __post_init__(self) -> None:
        # As a ValueError, msgspec reports it like any other fault in a row.
        if self.id.startswith(UNLINKED_PREFIX):
            raise ValueError(
                f"The id {self.id!r} starts with {UNLINKED_PREFIX!r}, which is kept for names "
                "that the catalogue lacks. Give the entry another id"
            )


class _StoredCatalog(msgspec.Struct):
    format: int
    entries: msgspec.Raw = msgspec.Raw(b"null")


def read_catalog(path: Path) -> list[CatalogEntry]:
    """Return the entries that `write_catalog` stored, or none if there is no such file."""
    if not path.exists():
        return []
    try:
        stored = msgspec.json.decode(path.read_bytes(), type=_StoredCatalog)
        check_format(stored.format, FORMAT, str(path))
        return msgspec.json.decode(stored.entries, type=list[CatalogEntry])
    except msgspec.DecodeError as error:
        raise TagwellError(
            f"The catalogue {path} is damaged ({error}). "
            "Remove it, then run `tagwell catalog import FILE` again."
        ) from error


def write_catalog(path: Path, entries: Iterable[CatalogEntry]) -> None:
    """Replace the file in one rename, so that a reader sees the old catalogue or the new one."""
    entries = list(entries)
    counts = Counter(entry.id for entry in entries)
    repeated = [entry_id for entry_id, count in counts.items() if count > 1]
    if repeated:
        raise TagwellError(
            f"The catalogue has {len(repeated)} ids more than once: {', '.join(repeated[:10])}. "
            "Give each entity one row, with its other names as aliases."
        )
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, msgspec.json.encode({"format": FORMAT, "entries": entries}))


def catalog_version(entries: Sequence[CatalogEntry]) -> str:
    """Return a digest of the entries. Their order changes neither it nor any link."""
    return digest(msgspec.json.encode(sorted(entries, key=lambda entry: entry.id)))[:12]
