"""Keeps the segment members who have lost their row of `people`, until that is announced.

A row goes when its id changes, when its person merges into another, or when nothing is left to
know of them. *Successors* now have the member's identifiers. A member with no successor was
forgotten, so only a digest of their id stays. An id that comes back gets its former row, and with
it what consumers were told of that id.
"""

import asyncio
import time
from collections.abc import Collection, Iterable
from typing import NamedTuple

from tagwell.audience.people import MARKER, VISITOR, PersonSummary
from tagwell.audience.store import ReadStore
from tagwell.audience.write_ahead_log import note_erasure
from tagwell_core.hashing import digest
from tagwell_streams.log import Log
from tagwell_streams.stages.erasure import PERSON_PREFIX
from tagwell_streams.topics import internal

RECORD = "record"
"""The kind of identifier that is a registration's whole key, and never its bare id."""
MAX_ERASURE_WAIT_SECONDS = 60
_TOMBSTONE_SINCE = "tombstone_since"
_SUCCESSORS = f"""
SELECT former.person AS person, former.key AS key, former.kind AS kind, former.value AS value,
    coalesce(held.person, profiles.visitor) AS successor
FROM former_members AS former
LEFT JOIN identifiers AS held ON held.kind = former.kind AND held.value = former.value
LEFT JOIN profiles ON former.kind = '{VISITOR}' AND profiles.visitor = former.value
WHERE successor IS NOT NULL
"""


class FormerMember(NamedTuple):
    row: int
    key: str
    successors: list[str]


def add_former_member(
    store: ReadStore, row: int, person: PersonSummary, *, may_be_named: bool
) -> None:
    """Remember a removed person's row, and the identifiers that will show their successors."""
    store.execute("REPLACE INTO former_ids VALUES (?, ?)", row, digest(person.key))
    if not may_be_named:
        return
    identifiers = [(RECORD, key) for key in person.registration_keys]
    identifiers += [(VISITOR, visitor) for visitor in person.visitors]
    if not identifiers:
        # This is the last resort, since a forgotten person's address may pass to another user.
        query = "SELECT kind, value FROM identifiers WHERE person=? AND kind=?"
        identifiers = store.all(query, person.key, MARKER)
    if not person.key.startswith(PERSON_PREFIX):
        identifiers.append((VISITOR, person.key))
    rows = [(row, person.key, *each) for each in identifiers]
    store.execute_many("INSERT OR IGNORE INTO former_members VALUES (?, ?, ?, ?)", rows)


def row_of(store: ReadStore, key: str) -> int | None:
    """Return the row of `people` that an id has, or that it had as a former member."""
    row: int | None = store.one("SELECT id FROM people WHERE key=?", key)
    return row or store.one("SELECT person FROM former_ids WHERE id=?", digest(key))


def restore_row(store: ReadStore, key: str) -> int | None:
    """Return the row that a new person's id had before. They are a former member no more."""
    row: int | None = store.one("SELECT person FROM former_ids WHERE id=?", digest(key))
    if row:
        delete_former_members(store, [row])
    return row


def due_former_members(
    store: ReadStore, rows: Collection[int], keys: Collection[str]
) -> list[FormerMember]:
    """Return the former members who had one of `rows`, or whose identifiers one of `keys` has."""
    if not store.one("SELECT 1 FROM former_members LIMIT 1"):
        return []
    candidates = store.all(
        "SELECT person, key FROM former_members "
        "WHERE person IN (SELECT value FROM json_each(?1)) "
        "OR (kind = ?3 AND value IN (SELECT value FROM json_each(?2))) "
        "UNION SELECT former.person, former.key FROM json_each(?2) AS acted "
        "CROSS JOIN identifiers AS held ON held.person = acted.value "
        "CROSS JOIN former_members AS former "
        "ON former.kind = held.kind AND former.value = held.value",
        list(rows),
        list(keys),
        VISITOR,
    )
    return [FormerMember(row, key, _successors(store, row)) for row, key in candidates]


def delete_former_members(store: ReadStore, rows: Iterable[int]) -> None:
    values = [(row,) for row in rows]
    store.execute_many("DELETE FROM former_members WHERE person=?", values)
    store.execute_many("DELETE FROM former_ids WHERE person=?", values)


def note_tombstone(store: ReadStore) -> None:
    """Record that a former member may have lost their last successor."""
    is_noted = store.get_fact(_TOMBSTONE_SINCE) is not None
    if not is_noted and store.one("SELECT 1 FROM former_members LIMIT 1"):
        store.set_fact(_TOMBSTONE_SINCE, time.time())


async def erase_forgotten_members(store: ReadStore, log: Log) -> None:
    """Delete the former members who have no successor, once none can still be on its way."""
    since = store.get_fact(_TOMBSTONE_SINCE)
    if since is None:
        return
    is_settled = not (await log.backlog(internal("people"))).waiting
    generation = store.version.generation
    for stream in ("people", internal("contacts")):
        is_settled &= (await log.backlog(stream)).written == store.read_up_to[generation, stream]
    if is_settled or time.time() - since > MAX_ERASURE_WAIT_SECONDS:
        await asyncio.to_thread(_erase_without_successor, store)


def _erase_without_successor(store: ReadStore) -> None:
    """Delete each identifier that nobody has now, and each member whose own id is among them."""
    is_gone = f"(person, kind, value) NOT IN (SELECT person, kind, value FROM ({_SUCCESSORS}))"
    with store.transaction():
        store.execute("DELETE FROM facts WHERE name=?", _TOMBSTONE_SINCE)
        gone = store.all(
            f"DELETE FROM former_members WHERE {is_gone} RETURNING person, kind=? AND value=key",
            VISITOR,
        )
        forgotten = [(row,) for row, is_own_id in gone if is_own_id]
        store.execute_many("DELETE FROM former_members WHERE person=?", forgotten)
        note_erasure(store)


def _successors(store: ReadStore, row: int) -> list[str]:
    """Return who has a member's registrations, or else their devices, which others may share."""
    found = store.all(f"SELECT kind, successor FROM ({_SUCCESSORS}) WHERE person=?", row)
    registrants = {successor for kind, successor in found if kind == RECORD}
    return sorted(registrants or {successor for _, successor in found})
