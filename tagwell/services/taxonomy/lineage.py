"""The record of what each change of a task's taxonomy did to which label."""

from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

import msgspec

from tagwell.config.home import Home
from tagwell_core.errors import check_format
from tagwell_models.taxonomy.tree import Label, Taxonomy

FORMAT = 1


class LineageEntry(msgspec.Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    at: datetime
    cause: str
    taxonomy: str
    """The version after the change."""
    label: str
    change: str


def record(home: Home, task: str, old: Taxonomy, new: Taxonomy, cause: str) -> list[LineageEntry]:
    at, before = datetime.now(UTC).replace(microsecond=0), {x.id: x for x in old.labels}
    entries = [
        LineageEntry(at=at, cause=cause, taxonomy=new.version, label=label.id, change=change)
        for label in new.labels
        for change in _changes(before.get(label.id), label)
    ]
    entries += [
        LineageEntry(at=at, cause=cause, taxonomy=new.version, label=label, change="removed")
        for label in before
        if label not in new
    ]
    with _file(home, task).open("ab") as file:
        file.write(msgspec.json.Encoder().encode_lines(entries))
    return entries


def read(home: Home, task: str) -> list[LineageEntry]:
    if not (path := _file(home, task)).is_file():
        return []
    entries = msgspec.json.Decoder(LineageEntry).decode_lines(path.read_bytes())
    check_format(max((entry.format for entry in entries), default=FORMAT), FORMAT, str(path))
    return entries


def _changes(was: Label | None, label: Label) -> Iterator[str]:
    if was is None:
        yield f"added as {label.name!r}" + (f" under {label.parent}" if label.parent else "")
        return
    if label.name != was.name:
        yield f"renamed from {was.name!r} to {label.name!r}"
    if label.successor != was.successor:
        yield f"merged into {label.successor}" if label.successor else "no longer merged"
    if label.retired != was.retired:
        yield "retired" if label.retired else "back in use"
    if label.parent != was.parent:
        yield f"moved under {label.parent}" if label.parent else "moved to the top"
    if label.name == was.name and (label.description, label.aliases) != (
        was.description,
        was.aliases,
    ):
        yield "reworded"


def _file(home: Home, task: str) -> Path:
    return home.path / "taxonomies" / f"{task}.lineage.jsonl"
