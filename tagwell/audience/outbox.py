"""Keeps audience events in the store until the log has them, so that a crash loses none.

An event is queued in the transaction that records its cause, and deleted after it is published.
A crash between the two publishes the same bytes again.
"""

import asyncio
from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

import msgspec

from tagwell.audience.people import PersonSummary, decode_summary, load_summaries
from tagwell.audience.store import ReadStore
from tagwell_core.hashing import digest
from tagwell_streams.audience_events import STREAM, AudienceEvent, AudienceEventType, NextPage
from tagwell_streams.log import Log, Output
from tagwell_streams.settings import AudienceSettings

BATCH_SIZE = 1000


class Announcement(NamedTuple):
    """An event that is yet to be built. `person` is a row of `people`."""

    person: int
    type: AudienceEventType
    segment: str | None = None
    page: NextPage | None = None


def queue_events(
    store: ReadStore,
    settings: AudienceSettings,
    announcements: Sequence[Announcement],
    now: datetime,
) -> None:
    """Queue the events of the people who are still there, and who still allow marketing."""
    people = load_summaries(store, [announcement.person for announcement in announcements])
    today = store.today
    for announcement in announcements:
        person = people.get(announcement.person)
        if person and person.consent.allows("marketing", settings.require_opt_in):
            event = msgspec.json.encode(_to_event(announcement, person, today, now))
            store.execute("INSERT INTO outbox VALUES (NULL, ?, ?)", person.key, event)


async def publish_queued_events(store: ReadStore, settings: AudienceSettings, log: Log) -> None:
    """Publish the queued events in order, but none of a person who has since withdrawn consent."""
    query = (
        "SELECT outbox.id, person, event, summary FROM outbox JOIN people ON key = person "
        "ORDER BY outbox.id LIMIT ?"
    )
    while rows := store.all(query, BATCH_SIZE):
        await log.append(
            [
                Output(STREAM, key.encode(), event)
                for _, key, event, summary in rows
                if decode_summary(summary).consent.allows("marketing", settings.require_opt_in)
            ]
        )
        await asyncio.to_thread(store.execute, "DELETE FROM outbox WHERE id <= ?", rows[-1][0])


def _to_event(
    announcement: Announcement, person: PersonSummary, today: int, now: datetime
) -> AudienceEvent:
    """Build an event. Its id depends only on its cause, so a second console gives the same one."""
    if announcement.page:
        cause = digest(announcement.page.url)
    else:
        cause = digest(announcement.segment or "", msgspec.json.encode(person), today)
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
    )
