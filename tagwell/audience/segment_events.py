"""Finds the people who have entered or left a saved segment.

The store remembers whom consumers know to be in each segment. A difference from that is announced
when the person next does something, or when the passing of a day has caused it. So a backfill or
a sweep announces nothing by itself, and a person's events always alternate.
"""

import logging
from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

import msgspec
import numpy as np

from tagwell.audience.outbox import Announcement, queue_events
from tagwell.audience.reader import AudienceReader
from tagwell.audience.saved_segments import saved_segments
from tagwell.audience.segment_conditions import (
    LIKE,
    Condition,
    Mask,
    allows_marketing,
    match_people,
)
from tagwell.audience.store import LIVE_WINDOW, ReadStore
from tagwell.config.home import Home
from tagwell_core.errors import TagwellError
from tagwell_streams.audience_events import AudienceEvent
from tagwell_streams.settings import AudienceSettings

logger = logging.getLogger(__name__)


class Watch(NamedTuple):
    """A segment's members as consumers know them, and the day as of which they were checked."""

    conditions: bytes
    day: int
    members: bytes

    @staticmethod
    def of(conditions: Sequence[Condition], day: int, members: Mask) -> "Watch":
        return Watch(msgspec.json.encode(conditions), day, np.packbits(members).tobytes())

    def mask(self, size: int) -> Mask:
        """Return whether each of the first `size` rows of `people` is a member."""
        bits = np.unpackbits(np.frombuffer(self.members, np.uint8))[:size]
        return np.pad(bits, (0, size - len(bits))).astype(bool)


class SegmentChanges(NamedTuple):
    """What one snapshot of the store gives to announce."""

    generation: str
    change: int
    """The people's activity is handled up to this change."""
    before: dict[str, Watch]
    after: dict[str, Watch]
    announcements: list[Announcement]


def save_watch(store: ReadStore, segment: str, watch: Watch) -> None:
    store.execute("REPLACE INTO watched VALUES (?, ?, ?, ?)", segment, *watch)


def may_have_segment_changes(home: Home, store: ReadStore) -> bool:
    """Return whether someone has acted, the day has changed, or a segment is not watched yet."""
    today = store.today
    saved = {
        (name, msgspec.json.encode(conditions), today)
        for name, conditions in saved_segments(home).items()
    }
    watched = set(store.all("SELECT segment, conditions, day FROM watched"))
    return saved != watched or bool(store.one("SELECT 1 FROM activity LIMIT 1"))


def find_segment_changes(reader: AudienceReader, change: int, now: datetime) -> SegmentChanges:
    """Compare each segment with its known members, for the people who acted by `change`."""
    store = reader.store
    today = store.today
    first_live_day = (now - LIVE_WINDOW).toordinal()
    before = _watches(store)
    allowed = allows_marketing(reader)
    has_acted = np.zeros(len(allowed), bool)
    acted = store.all("SELECT person FROM activity WHERE first_change <= ?", change)
    has_acted[[person for (person,) in acted]] = True

    after = {}
    announcements = []
    for name, conditions in saved_segments(reader.home).items():
        watch = before.get(name)
        is_new = watch is None or watch.conditions != msgspec.json.encode(conditions)
        if is_new and _awaits_vectors(store, conditions):
            # Its members would seem to enter as their pages are embedded, as after a rebuild.
            continue
        try:
            members = match_people(reader, conditions) & allowed
        except TagwellError as error:
            # The list of segments shows the problem.
            logger.debug("The segment %r can't be checked: %s", name, error)
            if watch:
                after[name] = watch._replace(day=today)
            continue
        if watch is None or is_new:
            after[name] = Watch.of(conditions, today, members)
            continue
        is_due = has_acted
        if watch.day < today and today >= first_live_day:
            has_decayed = members != (match_people(reader, conditions, watch.day) & allowed)
            if watch.day < first_live_day:
                # The reads of the days between may be a backfill, which lets nobody enter.
                has_decayed &= ~members
            is_due = has_acted | has_decayed
        known = watch.mask(len(allowed)) & allowed
        changed = is_due & (known != members)
        after[name] = Watch.of(conditions, today, known ^ changed)
        announcements += [
            Announcement(row, "segment.entered" if members[row] else "segment.left", segment=name)
            for row in np.flatnonzero(changed).tolist()
        ]
    return SegmentChanges(store.version.generation, change, before, after, announcements)


def record_segment_changes(
    store: ReadStore, settings: AudienceSettings, changes: SegmentChanges, now: datetime
) -> None:
    """Queue the events and remember the new members, unless another process came first."""
    with store.transaction():
        if store.version.generation != changes.generation or _watches(store) != changes.before:
            return
        for name in changes.before.keys() - changes.after.keys():
            store.execute("DELETE FROM watched WHERE segment=?", name)
        for name, watch in changes.after.items() - changes.before.items():
            save_watch(store, name, watch)
        store.execute("DELETE FROM activity WHERE last_change <= ?", changes.change)
        store.execute(
            "UPDATE activity SET first_change = last_change WHERE first_change <= ?", changes.change
        )
        queue_events(store, settings, changes.announcements, now)


def only_new_watches(changes: SegmentChanges) -> SegmentChanges:
    """Keep only the first members of new and edited segments, and announce nothing."""
    after = dict(changes.after)
    for name, known in changes.before.items():
        if name in after and after[name].conditions == known.conditions:
            after[name] = known
    return changes._replace(after=after, announcements=[])


def note_memberships(store: ReadStore, events: Sequence[AudienceEvent]) -> None:
    """Remember who consumers now know to be in each segment, whichever console told them."""
    for name, watch in _watches(store).items():
        has_entered = {}
        for event in (event for event in events if event.segment == name):
            row = store.one("SELECT id FROM people WHERE key=?", event.person)
            if row is not None:
                has_entered[row] = event.type == "segment.entered"
        if has_entered:
            size = max(8 * len(watch.members), max(has_entered) + 1)
            members = watch.mask(size)
            members[list(has_entered)] = list(has_entered.values())
            save_watch(store, name, watch._replace(members=np.packbits(members).tobytes()))


def _awaits_vectors(store: ReadStore, conditions: Sequence[Condition]) -> bool:
    uses_vectors = any(condition.field == LIKE for condition in conditions)
    return uses_vectors and bool(store.one("SELECT 1 FROM pages WHERE text IS NOT NULL LIMIT 1"))


def _watches(store: ReadStore) -> dict[str, Watch]:
    return {name: Watch(*watch) for name, *watch in store.all("SELECT * FROM watched")}
