"""Finds the people to whom a newly published page should be pushed."""

import asyncio
from datetime import datetime, timedelta
from typing import NamedTuple

import msgspec
import numpy as np

from tagwell.audience.outbox import Announcement, queue_events
from tagwell.audience.page_terms import url_term
from tagwell.audience.people import load_summaries
from tagwell.audience.reader import AudienceReader
from tagwell.audience.segment_conditions import allows_marketing, interested_in, similar_pages
from tagwell.audience.store import LIVE_WINDOW, ReadStore
from tagwell_core.hashing import digest
from tagwell_streams.audience_events import STREAM, AudienceEvent, NextPage
from tagwell_streams.log import Log
from tagwell_streams.settings import AudienceSettings

CAP_WINDOW = timedelta(hours=24)


class PagePush(NamedTuple):
    """A new page, and the rows of `people` who have read pages like it but not the page itself."""

    generation: str
    page: NextPage
    text_digest: str
    people: list[int]


def due_pages(store: ReadStore, now: datetime) -> list[str]:
    """Return the URLs of the new pages that have a vector and await their push, oldest first."""
    query = (
        "SELECT url FROM new_pages CROSS JOIN pages USING (url) "
        "WHERE is_pending AND published BETWEEN ? AND ? AND vector IS NOT NULL ORDER BY published"
    )
    return [url for (url,) in store.all(query, (now - LIVE_WINDOW).timestamp(), now.timestamp())]


def find_page_push(reader: AudienceReader, url: str, now: datetime) -> PagePush | None:
    """Find the people for a page. Returns None if it has been deleted or rewritten meanwhile."""
    store = reader.store
    vector = reader.page_vector(url)
    if vector is None:
        return None
    [(title, text_digest)] = store.all("SELECT title, digest FROM pages WHERE url=?", url)
    similar = similar_pages(reader, vector, is_page=True)
    query = "SELECT url FROM pages WHERE url IN (SELECT value FROM json_each(?)) AND digest=?"
    copies = [copy for (copy,) in store.all(query, [url, *similar], text_digest)]
    day = now.toordinal()
    mask = interested_in(reader, list(map(url_term, similar)), day) & allows_marketing(reader)
    mask[reader.columns.interest(list(map(url_term, copies)), day).people] = False
    people = np.flatnonzero(mask).tolist()
    return PagePush(store.version.generation, NextPage(url, title), text_digest, people)


def record_page_push(
    store: ReadStore, settings: AudienceSettings, push: PagePush, now: datetime
) -> None:
    """Queue an event for each person who is under the cap, unless another process came first."""
    with store.transaction():
        if store.version.generation != push.generation:
            return
        claim = "UPDATE new_pages SET is_pending = 0 WHERE url=? AND is_pending RETURNING 1"
        if not store.one(claim, push.page.url):
            return
        under_cap = (
            "INSERT OR IGNORE INTO pushes SELECT ?1, ?2, ?3 "
            "WHERE (SELECT count(*) FROM pushes WHERE person=?1 AND at > ?4) < ?5 RETURNING 1"
        )
        since = (now - CAP_WINDOW).timestamp()
        values = push.text_digest, now.timestamp(), since, settings.next_pages_a_day
        announcements = [
            Announcement(row, "next_page", page=push.page)
            for row, person in load_summaries(store, push.people).items()
            if store.one(under_cap, digest(person.key), *values)
        ]
        queue_events(store, settings, announcements, now)


async def restore_pushes(store: ReadStore, log: Log, now: datetime) -> None:
    """Learn the last day's pushes from the stream, once, so that the cap outlasts a rebuild."""
    if store.get_fact("pushes_restored"):
        return
    rows = []
    async for message in log.read(STREAM):
        event = msgspec.json.decode(message.value or b"", type=AudienceEvent)
        if event.page and now - event.at < CAP_WINDOW:
            rows.append((digest(event.person), digest(event.page.url), event.at.timestamp()))

    def save() -> None:
        with store.transaction():
            store.execute_many("INSERT OR IGNORE INTO pushes VALUES (?, ?, ?)", rows)
            store.set_fact("pushes_restored", True)

    await asyncio.to_thread(save)
