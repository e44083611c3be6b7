"""Keeps each record's latest enriched event in the read store, for the console's record view."""

import zlib

import msgspec

from tagwell.audience.store import ReadStore
from tagwell_streams.events import ENRICHED, Enriched


def find_record(store: ReadStore, stream: str, key: str) -> Enriched | None:
    """Return a record as it was last published, or None if it is unknown or deleted."""
    stored = store.one("SELECT event FROM records WHERE stream=? AND key=?", stream, key)
    return msgspec.json.decode(zlib.decompress(stored), type=ENRICHED[stream]) if stored else None


def count_corrected(store: ReadStore, task: str) -> int:
    """Count the records whose tag for a task comes from a correction."""
    return int(store.one("SELECT count(*) FROM corrected WHERE task=?", task))


def index_record(store: ReadStore, stream: str, key: str, event: Enriched | None) -> None:
    """Replace a record, or with no event delete it."""
    store.execute("DELETE FROM corrected WHERE stream=? AND key=?", stream, key)
    if event is None:
        store.execute("DELETE FROM records WHERE stream=? AND key=?", stream, key)
        return
    compressed = zlib.compress(msgspec.json.encode(event), zlib.Z_BEST_SPEED)
    store.execute("REPLACE INTO records VALUES (?, ?, ?)", stream, key, compressed)
    tasks = [task for task, tag in event.tags.items() if tag.decision == "corrected"]
    store.execute_many("INSERT INTO corrected VALUES (?, ?, ?)", [(stream, key, x) for x in tasks])
