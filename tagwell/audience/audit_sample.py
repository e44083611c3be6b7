"""Keeps a random sample of each model's accepted tags, for people to audit in Review.

The sample is the records whose ids, which are hashes, are lowest. So it does not depend on the
order of arrival, and its first rows are a random sample too.
"""

from collections.abc import Collection, Mapping

import msgspec

from tagwell.audience.review_queue import MAX_TEXT_CHARACTERS, is_corrected_by_key
from tagwell.audience.store import ReadStore
from tagwell_core.hashing import digest
from tagwell_models.tasks import Task
from tagwell_streams.events import Enriched

SAMPLE_SIZE = 300


class SampledTag(msgspec.Struct, frozen=True):
    """A record's accepted tag. With `by_key`, a correction must name the record, not its text."""

    id: str
    model: str
    key: str
    by_key: bool
    text: str
    labels: list[str]


def sampled_tags(store: ReadStore, model: str, audited: Collection[str]) -> list[SampledTag]:
    """Return a model's sample in random order, without the tags whose ids are `audited`."""
    query = "SELECT id, key, by_key, text, labels FROM audit_sample WHERE model=? ORDER BY id"
    return [
        SampledTag(tag_id, model, key, bool(by_key), text, msgspec.json.decode(labels))
        for tag_id, key, by_key, text, labels in store.all(query, model)
        if tag_id not in audited
    ]


def index_audit_sample(
    store: ReadStore, stream: str, key: str, event: Enriched | None, tasks: Mapping[str, Task]
) -> None:
    """Replace a record's entries in the samples. With no event, only remove them."""
    store.execute("DELETE FROM audit_sample WHERE stream=? AND key=?", stream, key)
    if event is None:
        return
    for task, tag in event.tags.items():
        if task not in tasks or tag.decision != "accepted":
            continue
        tag_id = digest(tag.model, key)
        query = "SELECT id FROM audit_sample WHERE model=? ORDER BY id LIMIT 1 OFFSET ?"
        last_id = store.one(query, tag.model, SAMPLE_SIZE - 1)
        if last_id and last_id < tag_id:
            continue
        text = tasks[task].render(event.record)
        if not text:
            continue
        store.execute("DELETE FROM audit_sample WHERE model=? AND id=?", tag.model, last_id)
        store.execute(
            "REPLACE INTO audit_sample VALUES (?, ?, ?, ?, ?, ?, ?)",
            tag.model,
            tag_id,
            stream,
            key,
            is_corrected_by_key(stream, text),
            text[:MAX_TEXT_CHARACTERS],
            msgspec.json.encode([label.id for label in tag.labels]),
        )
