"""Finds the people to whom a newly published page should be pushed."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

import numpy as np

from tagwell.audience.outbox import Announcement, queue_events
from tagwell.audience.page_terms import url_term
from tagwell.audience.people import load_summaries
from tagwell.audience.reader import AudienceReader
from tagwell.audience.segment_conditions import allows_marketing, interested_in, similar_pages
from tagwell.audience.store import ReadStore
from tagwell_core.hashing import digest
from tagwell_streams.audience_events import LIVE_WINDOW, AudienceEvent, NextPage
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
        count_pushes = (
            "SELECT count(*) FROM pushes "
            "WHERE person IN (SELECT value FROM json_each(?)) AND at > ?"
        )
        add_push = "INSERT OR IGNORE INTO pushes VALUES (?, ?, ?) RETURNING 1"
        since = (now - CAP_WINDOW).timestamp()
        announcements = []
        for person in load_summaries(store, push.people).values():
            # Each of their visitors may have been a person of its own until today.
            ids = [digest(key) for key in (person.key, *person.visitors)]
            is_under_cap = store.one(count_pushes, ids, since) < settings.next_pages_a_day
            if is_under_cap and store.one(add_push, ids[0], push.text_digest, now.timestamp()):
                announcements.append(Announcement(person.key, "next_page", page=push.page))
        queue_events(store, settings, announcements, now)


def note_pushes(store: ReadStore, events: Sequence[AudienceEvent], now: datetime) -> None:
    """Count the pushes that another console made, or this one before a rebuild."""
    text_digest = "SELECT digest FROM pages WHERE url=?"
    is_counted = "SELECT 1 FROM pushes WHERE person=? AND at=?"
    urls = {event.page.url for event in events if event.page}
    store.execute_many("UPDATE new_pages SET is_pending = 0 WHERE url=?", [(url,) for url in urls])
    rows = []
    for event in events:
        person = digest(event.person)
        at = event.at.timestamp()
        if event.page and now - event.at < CAP_WINDOW and not store.one(is_counted, person, at):
            url = event.page.url
            rows.append((person, store.one(text_digest, url) or digest(url), at))
    store.execute_many("INSERT OR IGNORE INTO pushes VALUES (?, ?, ?)", rows)
