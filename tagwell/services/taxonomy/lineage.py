"""The record of what each change of a task's taxonomy did to which label."""

from collections.abc import Callable, Iterator
from datetime import UTC, datetime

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
    """Append an entry for each way in which a label differs, and return those entries."""
    at = datetime.now(UTC).replace(microsecond=0)
    entries = [
        LineageEntry(at=at, cause=cause, taxonomy=new.version, label=label.id, change=change)
        for label, change in _differences(old, new, spell=str)
    ]
    if entries:
        home.store.append(_key(task), msgspec.json.Encoder().encode_lines(entries))
    return entries


def read(home: Home, task: str) -> list[LineageEntry]:
    """Return the task's lineage, the oldest entry first."""
    where = home.store.locate(_key(task))
    entries = msgspec.json.Decoder(LineageEntry).decode_lines(home.store.read(_key(task)) or b"")
    check_format(max((entry.format for entry in entries), default=FORMAT), FORMAT, where)
    return entries


def describe(old: Taxonomy, new: Taxonomy) -> list[str]:
    """Return a sentence for each way in which a label differs. It gives names, and no ids."""
    names = {label.id: label.name for label in (*new.labels, *old.labels)}
    sentences = []
    for label, change in _differences(old, new, spell=lambda label_id: repr(names[label_id])):
        has_name = change.startswith(("added", "renamed"))
        sentences.append(f"{'A label' if has_name else repr(names[label.id])} is {change}.")
    return sentences


def _differences(
    old: Taxonomy, new: Taxonomy, spell: Callable[[str], str]
) -> Iterator[tuple[Label, str]]:
    """Yield each label with each of its changes. `spell` writes the id of another label."""
    before = {label.id: label for label in old.labels}
    for label in new.labels:
        yield from ((label, change) for change in _changes(before.get(label.id), label, spell))
    yield from ((label, "removed") for label in old.labels if label.id not in new)


def _changes(old: Label | None, label: Label, spell: Callable[[str], str]) -> Iterator[str]:
    if old is None:
        yield f"added as {label.name!r}" + (f" under {spell(label.parent)}" if label.parent else "")
        return
    if label.name != old.name:
        yield f"renamed from {old.name!r} to {label.name!r}"
    if label.successor != old.successor:
        yield f"merged into {spell(label.successor)}" if label.successor else "no longer merged"
    if label.retired != old.retired:
        yield "retired" if label.retired else "back in use"
    if label.parent != old.parent:
        yield f"moved under {spell(label.parent)}" if label.parent else "moved to the top"
    reworded = label.description != old.description or label.aliases != old.aliases
    if reworded and label.name == old.name:
        yield "reworded"


def _key(task: str) -> str:
    return f"taxonomies/{task}.lineage.jsonl"
