"""Infers a partition's records again after a promotion, the least confident first.

It runs inside the stage, between batches, so it can't race an update. Its cursor is in state.
"""

import uuid
from collections.abc import Collection
from datetime import datetime, timedelta

import msgspec

from tagwell_streams.events import SweepProgress
from tagwell_streams.log import Output
from tagwell_streams.stages.base import State
from tagwell_streams.stages.tagging.records import HEADS, Head, body_bytes, load_head
from tagwell_streams.stages.tagging.sweep_throttle import SlicePlan

KEY = "standing"
PROGRESS = "internal.sweeps"
CONFIDENCE_BANDS = (0, 0.8, 0.95, 1)
"""Each pass over the records takes those whose confidence is at most this."""
REPORT_INTERVAL = timedelta(seconds=3)


class SweepState(msgspec.Struct):
    """One partition's count of stale records, and the position of its sweep."""

    partition: str = msgspec.field(default_factory=lambda: uuid.uuid4().hex)
    """A name for the partition, since a stage is not told its number."""
    models: str = ""
    """A digest of the models and templates that were last seen live."""
    epoch: int = 0
    """Rises when they change. A record of an earlier epoch is stale."""
    records: int = 0
    stale: int = 0
    band: int = 0
    cursor: str | None = None
    reported: datetime | None = None
    """When progress was last reported. None once the end of the sweep is reported."""
    observed: int = 0
    """How many batches have gone to the drift stage."""

    def follow(self, models: str) -> None:
        """Start a new epoch, in which every record is stale, if the live models have changed."""
        if models != self.models:
            self.models = models
            self.epoch += 1
            self.stale = self.records
            self.band = 0
            self.cursor = None

    def is_stale(self, head: Head) -> bool:
        return head.content is not None and head.epoch != self.epoch

    def count(self, head: Head, *, present: bool) -> None:
        """Update the counts for a record that is about to be inferred or deleted."""
        self.stale -= self.is_stale(head)
        self.records += present - (head.content is not None)
        head.epoch = self.epoch

    def next_stale(self, state: State, live: Collection[str], plan: SlicePlan) -> list[str]:
        """Return the keys of the next slice of stale records, and move the cursor past them.

        `live` holds the names of the live model versions.
        """
        limits = plan.limits
        scanned = state.keys(HEADS, after=self.cursor, limit=limits.max_scanned)
        found = []
        size = 0
        for head_key in scanned:
            self.cursor = head_key
            key = head_key.removeprefix(HEADS)
            head = load_head(state, key)
            if (
                self.is_stale(head)
                and _lowest_confidence(head, live) <= CONFIDENCE_BANDS[self.band]
            ):
                found.append(key)
                if len(found) == plan.records:
                    return found
                if limits.max_bytes:
                    size += body_bytes(state, key)
                    if size >= limits.max_bytes:
                        return found
        if len(scanned) < limits.max_scanned:
            self.band = min(self.band + 1, len(CONFIDENCE_BANDS) - 1)
            self.cursor = None
        return found

    def progress(self, stream: str, now: datetime) -> list[Output]:
        """Return a progress report if one is due, or if the sweep has just ended."""
        if self.stale:
            due = self.reported is None or now - self.reported >= REPORT_INTERVAL
        else:
            due = self.reported is not None
        if not due:
            return []
        self.reported = now if self.stale else None
        value = msgspec.json.encode(SweepProgress(stream, self.records, self.stale, now))
        return [Output(PROGRESS, self.partition.encode(), value)]


def _lowest_confidence(head: Head, live: Collection[str]) -> float:
    """Return a record's lowest confidence among the tasks whose model has changed."""
    tags = [stored.tag for stored in head.inferences.values() if stored.tag.model not in live]
    if any(tag.decision != "accepted" for tag in tags):
        return 0
    return min([1, *(label.confidence for tag in tags for label in tag.labels)])
