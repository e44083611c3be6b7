"""Finds the people who have entered or left a saved segment, or who stay under another id.

The store remembers whom consumers know to be in each segment. A difference from that is announced
when the person next does something, or when the passing of a day has caused it. So a backfill or
a sweep announces nothing by itself.
"""

import logging
from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import NamedTuple

import msgspec
import numpy as np

from tagwell.audience.former_members import (
    FormerMember,
    delete_former_members,
    due_former_members,
    row_of,
)
from tagwell.audience.outbox import Announcement, queue_events, reachable_person
from tagwell.audience.people import VISITOR, load_sources, load_summaries, people_with
from tagwell.audience.profile_terms import PERSON
from tagwell.audience.reader import AudienceReader
from tagwell.audience.saved_segments import saved_segments
from tagwell.audience.segment_conditions import LIKE, Condition, Mask, match_members, with_any_term
from tagwell.audience.store import ReadStore
from tagwell.audience.watches import Watch, has_bit, load_watches, pack, save_watch, unpack
from tagwell.config.home import Home
from tagwell_core.errors import TagwellError
from tagwell_streams.audience_events import LIVE_WINDOW, AudienceEvent, AudienceEventType
from tagwell_streams.settings import AudienceSettings

logger = logging.getLogger(__name__)
_CHECKED_CHANGE = "segments_checked"


class SegmentChanges(NamedTuple):
    """What one snapshot of the store gives to announce."""

    generation: str
    change: int
    """The people's activity is handled up to this change."""
    before: dict[str, Watch]
    after: dict[str, Watch]
    announcements: list[Announcement]
    due_rows: list[int]
    """The rows of `people` that were compared because someone acted."""


def may_have_segment_changes(home: Home, store: ReadStore) -> bool:
    """Return whether the store or the day has changed, or a segment is not watched yet."""
    today = store.today
    saved = {
        (name, msgspec.json.encode(conditions), today)
        for name, conditions in saved_segments(home).items()
    }
    watched = set(store.all("SELECT segment, conditions, day FROM watched"))
    return saved != watched or store.get_fact(_CHECKED_CHANGE) != store.version.change


def find_segment_changes(reader: AudienceReader, change: int, now: datetime) -> SegmentChanges:
    """Compare each segment with its known members, for the people who acted by `change`."""
    store = reader.store
    today = store.today
    before = load_watches(store)
    check = _Check(reader, change, now)
    after = {}
    for name, conditions in saved_segments(reader.home).items():
        watch = before.get(name)
        is_new = watch is None or watch.conditions != msgspec.json.encode(conditions)
        if is_new and _awaits_vectors(store, conditions):
            # Its members would seem to enter as their pages are embedded, as after a rebuild.
            continue
        try:
            members = match_members(reader, conditions)
        except TagwellError as error:
            # The list of segments shows the problem.
            logger.debug("The segment %r can't be checked: %s", name, error)
            if watch:
                after[name] = watch._replace(day=today)
            continue
        if watch is None or is_new:
            after[name] = Watch.of(conditions, today, members)
        else:
            after[name] = check.compare(name, conditions, watch, members)
    generation = store.version.generation
    return SegmentChanges(generation, change, before, after, check.announcements, check.due_rows)


class _Check:
    """Compares segments with their watches in one snapshot, and collects the announcements."""

    def __init__(self, reader: AudienceReader, change: int, now: datetime) -> None:
        self._reader = reader
        self._first_live_day = (now - LIVE_WINDOW).toordinal()
        self._exists = with_any_term(reader, [PERSON])
        self._reachable = match_members(reader, [])
        self.announcements: list[Announcement] = []

        store = reader.store
        readers = store.all(
            "SELECT person, key, first_change FROM activity CROSS JOIN people ON id = person"
        )
        actors = store.all("SELECT person, change FROM acts WHERE change IS NOT NULL")
        acts = [*readers, *((row_of(store, key), key, acted_in) for key, acted_in in actors)]
        due = [(row, key) for row, key, acted_in in acts if acted_in <= change]
        rows = [row for row, _ in due if row]
        former = due_former_members(store, rows, [key for _, key in due if key])
        due += [(member.row, member.key) for member in former]
        self._ended = [x for x in map(self._with_consent, former) if x.successors]
        """The former members whose id has ended, and who can be announced."""
        due += [(row_of(store, key), key) for member in self._ended for key in member.successors]
        self._due = {row: key for row, key in due if row and key}
        self.due_rows = list(self._due)
        self._has_acted = self._mask(self._due)
        self._is_acting = self._mask(row for row, _, _ in acts if row)

    def compare(
        self, segment: str, conditions: Sequence[Condition], watch: Watch, members: Mask
    ) -> Watch:
        """Note what there is to announce of a segment, and return its watch after that."""
        store = self._reader.store
        today = store.today
        announced = unpack(watch.announced, len(members))
        exported = unpack(watch.exported, len(members))
        differs = (members != announced) | (members != exported)
        changed = self._has_acted & differs
        if watch.day < today and today >= self._first_live_day:
            has_decayed = members != match_members(self._reader, conditions, watch.day)
            if watch.day < self._first_live_day:
                # The reads of the days between may be a backfill, which lets nobody enter.
                has_decayed &= announced & ~members
            changed |= has_decayed & differs

        told = self._announce(segment, watch, members, changed)

        # An act is compared with what was exported before it, so its row waits for its round.
        exported = np.where(self._exists & ~self._is_acting, members, exported)
        exported &= self._reachable | ~self._exists
        return watch._replace(day=today, exported=pack(exported)).with_members(told)

    def _announce(
        self, segment: str, watch: Watch, members: Mask, changed: Mask
    ) -> dict[int, bool]:
        """Note the events of changed rows and of successors. Returns what they say of each row."""
        store = self._reader.store
        told = {}
        predecessors: dict[str, list[FormerMember]] = defaultdict(list)
        for member in self._ended:
            if watch.has(member.row):
                told[member.row] = False
                for key in member.successors:
                    predecessors[key].append(member)

        summaries = load_summaries(store, np.flatnonzero(changed & self._reachable).tolist())
        rows: dict[str, int | None] = {person.key: row for row, person in summaries.items()}
        for removed in np.flatnonzero(changed & ~self._exists).tolist():
            if removed in self._due and self._is_reachable(self._due[removed]):
                rows[self._due[removed]] = removed
        rows |= {key: row_of(store, key) for key in predecessors}
        for key, row in rows.items():
            is_member = bool(row and members[row])
            former = predecessors[key]
            own_rows = [member.row for member in former]
            if row:
                told[row] = is_member
                own_rows.append(row)
            kind: AudienceEventType = "segment.entered" if is_member else "segment.left"
            if is_member and former and any(has_bit(watch.announced, x) for x in own_rows):
                kind = "segment.id_changed"
            formerly = tuple(sorted(member.key for member in former))
            self.announcements.append(Announcement(key, kind, segment, formerly=formerly))
        return told

    def _with_consent(self, member: FormerMember) -> FormerMember:
        """Keep the successors who may be told of a member. An id that is still in use has none."""
        store = self._reader.store
        is_in_use = load_sources(store, member.key).is_known
        owners = people_with(store, VISITOR, [member.key])
        if is_in_use or not all(map(self._is_reachable, owners)):
            return member._replace(successors=[])
        successors = list(filter(self._is_reachable, member.successors))
        # If a refuser has their registration, a visitor's id must still leave the list.
        return member._replace(successors=successors or owners)

    def _is_reachable(self, key: str) -> bool:
        return reachable_person(self._reader.store, self._reader.settings, key) is not None

    def _mask(self, rows: Iterable[int]) -> Mask:
        mask = np.zeros(len(self._exists), bool)
        mask[list(rows)] = True
        return mask


def record_segment_changes(
    store: ReadStore, settings: AudienceSettings, changes: SegmentChanges, now: datetime
) -> None:
    """Queue the events and remember the new members, unless the snapshot is out of date."""
    with store.transaction():
        if store.version.generation != changes.generation or load_watches(store) != changes.before:
            return
        keys = {announcement.person for announcement in changes.announcements}
        if not all(reachable_person(store, settings, key) for key in keys):
            # Someone has merged or withdrawn meanwhile, and their event would be lost.
            return
        for name in changes.before.keys() - changes.after.keys():
            store.execute("DELETE FROM watched WHERE segment=?", name)
        for name, watch in changes.after.items() - changes.before.items():
            save_watch(store, name, watch)
        query = "SELECT id FROM people WHERE change > ? AND change <= ? AND key IS NULL"
        removed = store.all(query, store.get_fact(_CHECKED_CHANGE) or 0, changes.change)
        _delete_if_announced(store, [*changes.due_rows, *(row for (row,) in removed)])
        store.execute("DELETE FROM activity WHERE last_change <= ?", changes.change)
        store.execute(
            "UPDATE activity SET first_change = last_change WHERE first_change <= ?", changes.change
        )
        store.execute("UPDATE acts SET change = NULL WHERE change <= ?", changes.change)
        store.set_fact(_CHECKED_CHANGE, changes.change)
        queue_events(store, settings, changes.announcements, now)


def only_new_watches(changes: SegmentChanges) -> SegmentChanges:
    """Keep only the first members of new and edited segments, and announce nothing."""
    after = dict(changes.after)
    for name, known in changes.before.items():
        if name in after and after[name].conditions == known.conditions:
            after[name] = known
    return changes._replace(after=after, announcements=[], due_rows=[])


def note_memberships(store: ReadStore, events: Sequence[AudienceEvent]) -> None:
    """Remember who consumers now know to be in each segment, whichever console told them."""
    rows: set[int] = set()
    for name, watch in load_watches(store).items():
        told: dict[int, bool] = {}
        for event in (event for event in events if event.segment == name):
            is_member = dict.fromkeys(event.formerly, False)
            is_member[event.person] = event.type != "segment.left"
            for key, value in is_member.items():
                row = row_of(store, key)
                if row:
                    told[row] = value
        if told:
            save_watch(store, name, watch.with_members(told))
        rows.update(told)
    _delete_if_announced(store, rows)


def _delete_if_announced(store: ReadStore, rows: Iterable[int]) -> None:
    """Delete the former members among these rows whom no consumer takes for a member."""
    watches = load_watches(store).values()
    delete_former_members(store, (x for x in rows if not any(each.has(x) for each in watches)))


def _awaits_vectors(store: ReadStore, conditions: Sequence[Condition]) -> bool:
    uses_vectors = any(condition.field == LIKE for condition in conditions)
    return uses_vectors and bool(store.one("SELECT 1 FROM pages WHERE text IS NOT NULL LIMIT 1"))
