"""Decides which of a record's updates are in force, in whatever order they arrive.

Updates and dated deletes are ranked by their own time. A delete with no time has no place in that
ranking, so it removes what was sent before it. Partial updates add to the newest whole one.
"""

from collections.abc import Sequence

import msgspec

from tagwell_streams.events import Record
from tagwell_streams.intake.inputs import MAX_RECORD_BYTES
from tagwell_streams.messages import Update
from tagwell_streams.stages.base import State
from tagwell_streams.stages.partitioning import by_record
from tagwell_streams.stages.tagging.records import Head, load_body

KEY_OWNERS = {"versions": by_record}
BOOKKEEPING_FIELDS = ("id", "updated_at")
"""Every partial update has these, so they are no reason to keep one."""
MAX_OUTDATED = 8
"""How many outdated updates a record keeps, in case a late delete brings one into force."""
MAX_OUTDATED_BYTES = 512 * 1024
"""Their total size, besides the last one sent. All versions must fit into one changelog message."""


class RecordHistory:
    """The updates of one record that still matter, oldest first.

    Usually that is one, which the head and the body hold. Any others are under `versions/KEY`.
    The methods change `head`, and the caller saves it.
    """

    def __init__(self, state: State, key: str, head: Head) -> None:
        self._state = state
        self._key = f"versions/{key}"
        self._head = head
        self._versions: list[Update] = []
        body = load_body(state, key) if head.order and not head.has_versions else None
        if head.has_versions:
            self._versions = state.get(self._key, list[Update]) or []
        elif head.order and body:
            self._versions = [Update(key, head.order, body.record)]
        elif not (head.dated_delete or head.undated_delete):
            # Release 1 kept only the order of a delete, and treated each one as dated.
            head.dated_delete = head.order
        self._saved = self._versions
        self.in_force = _in_force(self._versions)

    @property
    def record(self) -> Record | None:
        """What the updates in force add up to, or None if the record is deleted."""
        if not self.in_force:
            return None
        fields: Record = {}
        for version in self.in_force:
            fields |= version.record or {}
        return {name: value for name, value in fields.items() if value is not None}

    @property
    def versions(self) -> list[Update]:
        """The producers' updates that are kept, whether in force or outdated."""
        return self._versions

    def add(self, update: Update) -> bool:
        """Take in an update or a delete. Returns False if it is outdated."""
        head = self._head
        if update.moved and update.record is None and (head.content or head.order):
            return False
        if update.moved and head.moved_delete:
            head.order = None
            head.dated_delete = None
            head.undated_delete = None
        if update.moved or not update.filler:
            head.moved_delete = update.moved and update.record is None
        if update.filler:
            return self._fill(update)
        versions = self._versions
        if update.record is None:
            self._note_delete(update)
        elif all(version.order != update.order for version in versions):
            versions = sorted([*versions, update], key=lambda version: version.order)
        before = self.in_force
        self._versions = _pruned([version for version in versions if not self._is_deleted(version)])
        self.in_force = _in_force(self._versions)
        deletes = update.record is None and not self.in_force
        if self.in_force == before and not deletes:
            return False
        self._head.order = self.in_force[-1].order if self.in_force else update.order
        return True

    def clear(self) -> None:
        """Give up every update, which leaves the record deleted."""
        self._versions = []
        self.in_force = []

    def size_fault(self) -> str | None:
        """Return a dead letter's cause if partial updates made the record too large, or None."""
        if len(self.in_force) > 1 and len(msgspec.json.encode(self.in_force)) > MAX_RECORD_BYTES:
            return f"too large: with earlier fields it passes {MAX_RECORD_BYTES:,} bytes"
        return None

    def save(self) -> None:
        """Store the updates that the head and the body don't hold."""
        needed = len(self._versions) > 1 or any(version.partial for version in self._versions)
        if needed and self._versions != self._saved:
            self._state.put(self._key, self._versions)
        elif self._head.has_versions and not needed:
            self._state.delete(self._key)
        self._head.has_versions = needed

    def _fill(self, update: Update) -> bool:
        """Apply a page that no producer sent. Returns False if a better one is stored.

        A producer's page beats a fetched one, and that beats what a view carried.
        """
        head = self._head
        if head.order is not None:
            return False
        if not update.fetched:
            applies = head.content is None and head.fetched is None
        elif head.fetched is not None:
            applies = update.order > head.fetched
        else:
            # Release 1 did not note a fetch, but `at` shows whether anything came after a replay.
            applies = not (update.replay_of and head.at and head.at > update.order.at)
        if applies:
            self.in_force = [] if update.record is None else [update]
            head.fetched = update.order if update.fetched else None
        return applies

    def _note_delete(self, delete: Update) -> None:
        head = self._head
        order = delete.order
        if not delete.undated:
            head.dated_delete = max(head.dated_delete or order, order)
        elif head.undated_delete is None or order.sending > head.undated_delete.sending:
            head.undated_delete = order

    def _is_deleted(self, version: Update) -> bool:
        dated = self._head.dated_delete
        undated = self._head.undated_delete
        if dated is not None and version.order < dated:
            return True
        return undated is not None and version.order.sending < undated.sending


def _in_force(versions: Sequence[Update]) -> list[Update]:
    """Return the newest whole update, and the partial ones that follow it."""
    start = max((n for n, version in enumerate(versions) if not version.partial), default=0)
    return list(versions[start:])


def _pruned(versions: Sequence[Update]) -> list[Update]:
    """Drop the updates, and the fields of partial ones, that newer ones have replaced."""
    in_force = _in_force(versions)
    kept: list[Update] = []
    replaced: set[str] = set()
    for version in reversed(in_force):
        fields = version.record or {}
        unreplaced = {name: value for name, value in fields.items() if name not in replaced}
        if not version.partial or not kept:
            kept.append(version)
        elif unreplaced.keys() - BOOKKEEPING_FIELDS:
            kept.append(msgspec.structs.replace(version, record=unreplaced))
        replaced |= fields.keys() - BOOKKEEPING_FIELDS
    outdated = versions[: len(versions) - len(in_force)]
    if outdated:
        kept += _possible_recreations(outdated, in_force[0])
    return sorted(kept, key=lambda version: version.order)


def _possible_recreations(outdated: Sequence[Update], current: Update) -> list[Update]:
    """Return the outdated updates that a delete could still bring into force.

    An undated delete from another partition may have been sent before one of them and after
    `current`. That can't help an update that a whole one beats in both its time and its sending.
    """
    candidates = []
    latest_sending = current.order.sending
    for version in reversed(outdated):
        if version.order.sending > latest_sending:
            candidates.append(version)
            if not version.partial:
                latest_sending = version.order.sending
    if not candidates:
        return []
    # The last one sent is always kept, so that a re-created record never ends as deleted.
    candidates.sort(key=lambda version: version.order.sending)
    kept = [candidates.pop()]
    size = 0
    for version in candidates[: MAX_OUTDATED - 1]:
        size += len(msgspec.json.encode(version))
        if size <= MAX_OUTDATED_BYTES:
            kept.append(version)
    return kept
