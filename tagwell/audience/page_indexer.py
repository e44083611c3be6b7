"""Writes a page into the read store, in place of its earlier revision."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple

import msgspec

from tagwell.audience.page_terms import TopicTerms, page_terms
from tagwell.audience.profile_terms import site_of
from tagwell.audience.store import ReadStore
from tagwell_core.hashing import digest
from tagwell_core.text import fold
from tagwell_models.tasks import Task
from tagwell_streams.events import TOPIC_TASK, Enriched
from tagwell_streams.stages.profiles.visits import MAX_ENTITIES

MAX_EMBEDDED_CHARACTERS = 65_536
PAGE_TEXT = Task("", template="{title}\n{text}")
"""It renders a page as the starter's topics task does, whose embedding the server then reuses."""


class _PageRow(NamedTuple):
    """A row of the `pages` table."""

    id: int | None
    url: str
    site: str
    title: str | None
    day: int
    topics: list[str]
    entities: list[str]
    digest: str
    text: str | None
    vector: int | None
    terms: list[str]


def index_page(store: ReadStore, url: str, event: Enriched | None, known: TopicTerms) -> None:
    """Replace a page, or with no event delete it. It keeps its vector if its text is the same."""
    old = _remove_page(store, url)
    page = _to_row(url, event, old, known) if event else None
    if old and page and page.digest == old.digest:
        page = page._replace(text=old.text, vector=old.vector)
    elif old and old.vector:
        store.execute("DELETE FROM vectors WHERE id=?", old.vector)
        store.execute("INSERT INTO dropped_vectors VALUES (NULL, ?)", old.vector)
    if not event or not page:
        return
    row = store.one("INSERT INTO pages VALUES (?,?,?,?,?,?,?,?,?,?,?) RETURNING id", *page)
    names = [(entity.id, entity.name, fold(entity.name)) for entity in event.entities]
    store.execute_many("INSERT OR IGNORE INTO entities VALUES (?, ?, ?, 0)", names[:MAX_ENTITIES])
    _update_counts(store, page._replace(id=row), sign=1)


def retag_pages(store: ReadStore, known: TopicTerms) -> None:
    """Give every page the terms that its tags have in a changed taxonomy."""
    for page_id, *stored in store.all("SELECT id, topics, entities, terms FROM pages"):
        topics, entities, old_terms = map(msgspec.json.decode, stored)
        terms = page_terms(topics, entities, known)
        if terms != old_terms:
            update = "UPDATE pages SET terms=? WHERE id=? RETURNING *"
            page = _decode_row(*store.all(update, terms, page_id))
            _update_counts(store, page._replace(terms=old_terms), sign=-1)
            _update_counts(store, page, sign=1)


def published_at(event: Enriched) -> datetime | None:
    published: datetime | None = msgspec.convert(event.record.get("published_at"), datetime | None)
    return published


def _remove_page(store: ReadStore, url: str) -> _PageRow | None:
    """Delete a page's row, take it out of the counts, and return what the row was."""
    deleted = store.all("DELETE FROM pages WHERE url=? RETURNING *", url)
    if not deleted:
        return None
    page = _decode_row(*deleted)
    _update_counts(store, page, sign=-1)
    return page


def _decode_row(values: Sequence[Any]) -> _PageRow:
    page = _PageRow(*values)
    return page._replace(
        topics=msgspec.json.decode(str(page.topics)),
        entities=msgspec.json.decode(str(page.entities)),
        terms=msgspec.json.decode(str(page.terms)),
    )


def _to_row(url: str, event: Enriched, old: _PageRow | None, known: TopicTerms) -> _PageRow:
    """Build a page's row. A page with no date counts as published when it was first seen."""
    record = event.record
    text = (PAGE_TEXT.render(record) or "")[:MAX_EMBEDDED_CHARACTERS]
    published = published_at(event)
    known_day = old.day if old else event.at.toordinal()
    labels = event.tags[TOPIC_TASK].labels if TOPIC_TASK in event.tags else ()
    topics = [label.id for label in labels]
    entities = [entity.id for entity in event.entities[:MAX_ENTITIES]]
    return _PageRow(
        id=old.id if old else None,
        url=url,
        site=site_of(url),
        title=record.get("title"),
        day=published.toordinal() if published else known_day,
        topics=topics,
        entities=entities,
        digest=digest(text),
        text=text or None,
        vector=None,
        terms=page_terms(topics, entities, known),
    )


def _update_counts(store: ReadStore, page: _PageRow, *, sign: int) -> None:
    """Add a page to the tables by topic and entity, or with a sign of -1 take it out."""
    terms = page.terms
    statement = "INSERT INTO page_topics VALUES (?, ?, ?, ?)"
    if sign < 0:
        statement = "DELETE FROM page_topics WHERE topic=? AND day=? AND page=? AND site=?"
    store.execute_many(statement, [(name, page.day, page.id, page.site) for name in terms])
    store.execute_many(
        "INSERT INTO publishing VALUES (?, ?, ?, ?4) ON CONFLICT DO UPDATE SET pages = pages + ?4",
        [(page.day, site, name, sign) for site in ("", page.site) for name in ("", *terms)],
    )
    store.execute_many(
        "UPDATE entities SET pages = pages + ? WHERE id=?",
        [(sign, entity) for entity in page.entities],
    )
