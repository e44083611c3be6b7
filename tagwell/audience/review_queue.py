"""The review queue holds the distinct values that each task is unsure of."""

from collections.abc import Iterator, Mapping

import msgspec

from tagwell.audience.store import ReadStore
from tagwell_core.hashing import digest
from tagwell_core.text import fold
from tagwell_models.tasks import Task
from tagwell_streams.events import Enriched

MAX_TEXT_CHARACTERS = 2000
"""A record with a longer text is corrected by its key, so only the start of the text is kept."""


class UnsureValue(msgspec.Struct, frozen=True):
    """A value to review. Correct it by its `key` if it has one, and otherwise by its `text`."""

    text: str
    key: str | None
    records: int


def unsure_counts(store: ReadStore) -> dict[str, int]:
    """Return the number of values in each task's queue."""
    return dict(store.all("SELECT task, doubts FROM doubt_counts"))


def unsure_values(store: ReadStore, task: str, start: int, stop: int) -> list[UnsureValue]:
    """Return a slice of a task's queue, in which the values with the most records come first."""
    query = (
        "SELECT text, key, records FROM doubts WHERE task=? "
        "ORDER BY records DESC, id DESC LIMIT ? OFFSET ?"
    )
    return [UnsureValue(*row) for row in store.all(query, task, stop - start, start)]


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
        "INSERT INTO doubts VALUES (?, ?, ?, ?, 1) ON CONFLICT DO UPDATE SET records = records + 1",
        rows,
    )


def _unsure_rows(
    stream: str, key: str, event: Enriched, tasks: Mapping[str, Task]
) -> Iterator[tuple[str, str, str, str | None]]:
    """Yield an id, a task, a text and a key for each task that abstained or gave a parent."""
    for task, tag in event.tags.items():
        if task not in tasks or tag.decision not in ("abstained", "parent"):
            continue
        text = tasks[task].render(event.record)
        if not text:
            continue
        # A page or a company may be edited, and its correction should outlast that.
        by_key = stream != "registrations" or len(text) > MAX_TEXT_CHARACTERS
        record_key = key if by_key else None
        value_id = digest(task, record_key or fold(text), record_key is None)
        yield value_id, task, text[:MAX_TEXT_CHARACTERS], record_key
