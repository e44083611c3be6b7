"""Keeps, for review, the distinct values that each task is unsure of."""

from collections.abc import Mapping

from tagwell.audience.store import ReadStore
from tagwell_core.hashing import digest
from tagwell_core.text import fold
from tagwell_models.tasks import Task
from tagwell_streams.events import Enriched

LONGEST_TEXT = 2000
"""A record with a longer text is corrected by its key, so only the start of the text is kept."""


def index_unsure_values(
    store: ReadStore, stream: str, key: str, event: Enriched | None, tasks: Mapping[str, Task]
) -> None:
    now = {}
    for name, tag in event.tags.items() if event else ():
        unsure = name in tasks and tag.decision in ("abstained", "parent")
        if event and unsure and (text := tasks[name].render(event.record)):
            # A page or a company may be edited, and its correction should outlast that.
            own = key if stream != "registrations" or len(text) > LONGEST_TEXT else None
            now[digest(name, own or fold(text), own is None)] = name, text[:LONGEST_TEXT], own
    query = "DELETE FROM doubted WHERE stream=? AND key=? RETURNING doubt"
    for (doubt,) in store.all(query, stream, key):
        store.all("UPDATE doubts SET records = records - 1 WHERE id=?", doubt)
        store.all("DELETE FROM doubts WHERE id=? AND records=0", doubt)
    store.each("INSERT INTO doubted VALUES (?, ?, ?)", ((stream, key, x) for x in now))
    store.each(
        "INSERT INTO doubts VALUES (?, ?, ?, ?, 1) ON CONFLICT DO UPDATE SET records = records + 1",
        ((doubt, *values) for doubt, values in now.items()),
    )
