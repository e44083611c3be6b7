"""Keeps the segment members whose id has ended, until that is announced.

An id ends when it changes, when its person merges into another, when nothing is left to know of
them, or when it falls back to a bare visitor. *Successors* now have the member's identifiers.
A member with no successor was forgotten, so all that is kept of them is deleted.
"""

import asyncio
import time
from collections.abc import Collection, Iterable
from typing import NamedTuple

from tagwell.audience.people import MARKER, VISITOR, PersonSummary
from tagwell.audience.store import ReadStore
from tagwell.audience.write_ahead_log import note_erasure
from tagwell_streams.log import Log
from tagwell_streams.topics import internal

RECORD = "record"
"""The kind of identifier that is a registration's whole key, and never its bare id."""
MAX_ERASURE_WAIT_SECONDS = 60
_TOMBSTONE_SINCE = "tombstone_since"
_SUCCESSORS = f"""
SELECT former.person AS person, former.key AS key, former.kind AS kind,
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
    may_be_named: bool = True
    """False if the id now belongs to someone who refuses marketing."""


def add_former_member(store: ReadStore, row: int, person: PersonSummary) -> None:
    """Keep the identifiers by which the successors of a removed member can be found."""
    identifiers = [(RECORD, key) for key in person.registration_keys]
    identifiers += [(VISITOR, visitor) for visitor in person.visitors]
    if not identifiers:
        # This is the last resort, since a forgotten person's address may pass to another user.
        query = "SELECT kind, value FROM identifiers WHERE person=? AND kind=?"
        identifiers = store.all(query, person.key, MARKER)
    rows = [(row, person.key, *each) for each in [*identifiers, (VISITOR, person.key)]]
    store.execute_many("INSERT OR IGNORE INTO former_members VALUES (?, ?, ?, ?)", rows)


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
    return [FormerMember(row, key, _successors(store, row, key)) for row, key in candidates]


def former_rows_of(store: ReadStore, keys: Collection[str]) -> list[int]:
    """Return the rows of the former members who had these ids."""
    query = (
        "SELECT person FROM former_members "
        "WHERE kind=? AND value IN (SELECT value FROM json_each(?)) AND value = key"
    )
    return [row for (row,) in store.all(query, VISITOR, list(keys))]


def delete_former_members(store: ReadStore, rows: Iterable[int]) -> None:
    store.execute_many("DELETE FROM former_members WHERE person=?", [(row,) for row in rows])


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
    succeeded = f"SELECT person FROM ({_SUCCESSORS})"
    with store.transaction():
        store.execute("DELETE FROM facts WHERE name=?", _TOMBSTONE_SINCE)
        store.execute(f"DELETE FROM former_members WHERE person NOT IN ({succeeded})")
        store.execute(
            "DELETE FROM former_members WHERE kind != ? AND NOT EXISTS (SELECT 1 FROM identifiers "
            "WHERE kind = former_members.kind AND value = former_members.value)",
            VISITOR,
        )
        note_erasure(store)


def _successors(store: ReadStore, row: int, key: str) -> list[str]:
    """Return who has a member's registrations, or else their devices, which others may share."""
    found = store.all(f"SELECT kind, successor FROM ({_SUCCESSORS}) WHERE person=?", row)
    registrants = {successor for kind, successor in found if kind == RECORD}
    anyone = {successor for _, successor in found}
    has_own_id = key in anyone or store.one("SELECT 1 FROM identities WHERE person=?", key)
    return sorted((registrants or anyone) | ({key} if has_own_id else set()))
