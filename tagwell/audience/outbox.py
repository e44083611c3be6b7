"""Keeps audience events in the store until the log has them, so that a crash loses none.

An event is queued in the transaction that records its cause, and deleted after it is published.
A crash between the two publishes the same bytes again.
"""

import asyncio
import dataclasses
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import NamedTuple

import msgspec

from tagwell.audience.former_members import row_of
from tagwell.audience.people import PersonSummary, decode_summary, load_sources
from tagwell.audience.store import ReadStore
from tagwell.audience.watches import load_watches, save_watch
from tagwell_core.hashing import digest
from tagwell_streams.audience_events import STREAM, AudienceEvent, AudienceEventType, NextPage
from tagwell_streams.log import Log, Output
from tagwell_streams.settings import AudienceSettings

BATCH_SIZE = 1000
_NEVER_SEEN = datetime.min.replace(tzinfo=UTC)


class Announcement(NamedTuple):
    """An event that is yet to be built."""

    person: str
    type: AudienceEventType
    segment: str | None = None
    page: NextPage | None = None
    formerly: tuple[str, ...] = ()


def reachable_person(
    store: ReadStore, settings: AudienceSettings, key: str
) -> PersonSummary | None:
    """Return what events say of a person, or None if they are gone or refuse marketing."""
    stored = store.one("SELECT summary FROM people WHERE key=?", key)
    person = decode_summary(stored) if stored else _summary_without_row(store, key)
    if person and person.consent.allows("marketing", settings.require_opt_in):
        return person
    return None


def queue_events(
    store: ReadStore,
    settings: AudienceSettings,
    announcements: Sequence[Announcement],
    now: datetime,
) -> None:
    """Queue the events of the people who are still there, and who still allow marketing."""
    today = store.today
    for announcement in announcements:
        person = reachable_person(store, settings, announcement.person)
        if person:
            acted_at = store.one("SELECT at FROM acts WHERE person=?", person.key)
            event = msgspec.json.encode(_to_event(announcement, person, acted_at, today, now))
            store.execute("INSERT INTO outbox VALUES (NULL, ?, ?)", person.key, event)


async def publish_queued_events(store: ReadStore, settings: AudienceSettings, log: Log) -> None:
    """Publish the queued events in order, but none of a person who has since withdrawn consent."""
    query = "SELECT id, person, event FROM outbox ORDER BY id LIMIT ?"
    while rows := store.all(query, BATCH_SIZE):
        outputs, withheld = [], []
        for _, key, event in rows:
            if reachable_person(store, settings, key):
                outputs.append(Output(STREAM, key.encode(), event))
            else:
                withheld.append(msgspec.json.decode(event, type=AudienceEvent))
        await log.append(outputs)
        await asyncio.to_thread(_dequeue, store, rows[-1][0], withheld)


def _dequeue(store: ReadStore, last_id: int, withheld: Sequence[AudienceEvent]) -> None:
    """Delete handled events. Consumers still take someone whose leave was withheld for a member."""
    with store.transaction():
        store.execute("DELETE FROM outbox WHERE id <= ?", last_id)
        for event in withheld:
            if event.type == "segment.left" and event.segment:
                watch = load_watches(store).get(event.segment)
                row = row_of(store, event.person)
                if watch and row:
                    save_watch(store, event.segment, watch.with_members({row: True}))


def _summary_without_row(store: ReadStore, key: str) -> PersonSummary | None:
    """Describe someone who can only leave segments, such as a visitor who has refused analytics."""
    sources = load_sources(store, key)
    if sources.identity and not sources.identity.at:
        identity = msgspec.structs.replace(sources.identity, at=_NEVER_SEEN)
        sources = dataclasses.replace(sources, identity=identity)
    return sources.summary()


def _to_event(
    announcement: Announcement,
    person: PersonSummary,
    acted_at: float | None,
    today: int,
    now: datetime,
) -> AudienceEvent:
    """Build an event. Its id depends only on its cause, so a second console gives the same one."""
    if announcement.page:
        cause = digest(announcement.page.url)
    else:
        state = msgspec.json.encode([person, acted_at, announcement.formerly])
        cause = digest(announcement.segment or "", state, today)
    return AudienceEvent(
        id=digest(STREAM, announcement.type, person.key, cause),
        at=now,
        type=announcement.type,
        person=person.key,
        visitor=person.visitor,
        user_id=person.user_id,
        registrations=tuple(person.registration_keys),
        account=person.account,
        segment=announcement.segment,
        page=announcement.page,
        formerly=announcement.formerly,
    )
