"""The review queue holds the distinct values that each task is unsure of."""

from collections.abc import Iterator, Mapping, Sequence

import msgspec
import numpy as np

from tagwell.audience.store import ReadStore
from tagwell_core.hashing import digest
from tagwell_core.text import fold
from tagwell_models.results import Tag
from tagwell_models.tasks import Task
from tagwell_streams.events import Enriched
from tagwell_trainers import selection

MAX_TEXT_CHARACTERS = 2000
"""A record with a longer text is corrected by its key, so only the start of the text is kept."""
VARIED_VALUES = 300
"""How many of the weightiest values are put in an order that has variety."""
COMPARED_CHARACTERS = 300
PARENT_DOUBT = 0.5
JUNK_DOUBT = 0.001
"""Junk comes last, but is offered, since a real value may be taken for it."""


class UnsureValue(msgspec.Struct, frozen=True):
    """A value to review. Correct it by its `key` if it has one, and otherwise by its `text`."""

    text: str
    key: str | None
    records: int


def unsure_counts(store: ReadStore) -> dict[str, int]:
    """Return the number of values in each task's queue."""
    return dict(store.all("SELECT task, doubts FROM doubt_counts"))


def unsure_values(
    store: ReadStore, task: str, start: int, stop: int, corrected: Sequence[str] = ()
) -> list[UnsureValue]:
    """Return a slice of a task's queue, in which the values that teach most come first.

    A value weighs its doubt times its records. It moves down if it is like one above it, or like
    one of the texts that were just `corrected`.
    """
    query = (
        "SELECT text, key, records, records * doubt FROM doubts WHERE task=? "
        "ORDER BY records * doubt DESC, id DESC LIMIT ? OFFSET ?"
    )
    rows = []
    weightiest = store.all(query, task, VARIED_VALUES, 0) if start < VARIED_VALUES else []
    if weightiest:
        similarities, covered = selection.lexical_similarities(
            [text[:COMPARED_CHARACTERS] for text, *_ in weightiest],
            [text[:COMPARED_CHARACTERS] for text in corrected],
        )
        weights = np.array([weight for *_, weight in weightiest], dtype=np.float32)
        order = selection.select(similarities, covered, weights, stop)
        rows = [weightiest[index] for index in order[start:]]
    rest = max(start, VARIED_VALUES)
    rows += store.all(query, task, max(stop - rest, 0), rest)
    return [UnsureValue(text, key, records) for text, key, records, _ in rows]


def is_corrected_by_key(stream: str, text: str) -> bool:
    """Return whether a correction should name the record, and not its text.

    A page or a company may be edited, and its correction should outlast that.
    """
    return stream != "registrations" or len(text) > MAX_TEXT_CHARACTERS


def index_unsure_values(
    store: ReadStore, stream: str, key: str, event: Enriched | None, tasks: Mapping[str, Task]
) -> None:
    """Replace a record's entries in the queue. With no event, only remove them."""
    query = "DELETE FROM doubted WHERE stream=? AND key=? RETURNING doubt"
    for (value_id,) in store.all(query, stream, key):
        store.execute("UPDATE doubts SET records = records - 1 WHERE id=?", value_id)
        store.execute("DELETE FROM doubts WHERE id=? AND records=0", value_id)
    rows = list(_unsure_rows(stream, key, event, tasks)) if event else []
    store.execute_many(
        "INSERT INTO doubted VALUES (?, ?, ?)", [(stream, key, value_id) for value_id, *_ in rows]
    )
    store.execute_many(
        "INSERT INTO doubts VALUES (?, ?, ?, ?, 1, ?) "
        "ON CONFLICT DO UPDATE SET records = records + 1, doubt = excluded.doubt",
        rows,
    )


def _unsure_rows(
    stream: str, key: str, event: Enriched, tasks: Mapping[str, Task]
) -> Iterator[tuple[str, str, str, str | None, float]]:
    """Yield an id, a task, a text, a key and a doubt for each abstention or parent."""
    for task, tag in event.tags.items():
        if task not in tasks or tag.decision not in ("abstained", "parent"):
            continue
        text = tasks[task].render(event.record)
        if not text:
            continue
        record_key = key if is_corrected_by_key(stream, text) else None
        value_id = digest(task, record_key or fold(text), record_key is None)
        yield value_id, task, text[:MAX_TEXT_CHARACTERS], record_key, _doubt(tag)


def _doubt(tag: Tag) -> float:
    if tag.decision == "parent":
        return PARENT_DOUBT
    return JUNK_DOUBT if tag.reason in ("junk", "empty") else 1
