"""Puts a page into the read store, in place of its earlier revision."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

import msgspec

from tagwell.audience.store import ReadStore
from tagwell.audience.terms import ENTITY, site_of, term
from tagwell_core.hashing import digest
from tagwell_core.text import fold
from tagwell_streams.events import TOPIC_TASK, Enriched
from tagwell_streams.stages.profiles.visits import MAX_ENTITIES

EMBEDDED_CHARACTERS = 8000


def index_page(store: ReadStore, url: str, event: Enriched | None) -> None:
    columns, site = "id, day, topics, entities, digest, text, vector", site_of(url)
    found = store.all(f"DELETE FROM pages WHERE url=? RETURNING {columns}", url)
    old: Any = found[0] if found else (None,) * 7
    row, day, topics, entities, content, text, vector = old
    if found:
        _count(
            store, -1, row, site, day, msgspec.json.decode(topics), msgspec.json.decode(entities)
        )
    record = event.record if event else {}
    words = f"{record.get('title', '')}\n{record.get('text', '')}"[:EMBEDDED_CHARACTERS]
    if not event or digest(words) != content:
        if vector:
            store.all("DELETE FROM vectors WHERE id=?", vector)
            store.all("INSERT INTO dropped_vectors VALUES (NULL, ?)", vector)
        text, vector = words.strip() or None, None
    if not event:
        return
    published = msgspec.convert(record.get("published_at"), datetime | None)
    day = published.toordinal() if published else day or event.at.toordinal()
    topics = [x.id for x in event.tags[TOPIC_TASK].labels] if TOPIC_TASK in event.tags else []
    entities = [x.id for x in event.entities[:MAX_ENTITIES]]
    values = row, url, site, record.get("title"), day, topics, entities, digest(words), text, vector
    row = store.one("INSERT INTO pages VALUES (?,?,?,?,?,?,?,?,?,?) RETURNING id", *values)
    names = ((x.id, x.name, fold(x.name)) for x in event.entities[:MAX_ENTITIES])
    store.each("INSERT OR IGNORE INTO entities VALUES (?, ?, ?, 0)", names)
    _count(store, 1, row, site, day, topics, entities)


def _count(
    store: ReadStore,
    sign: int,
    page: int,
    site: str,
    day: int,
    topics: Sequence[str],
    ids: list[str],
) -> None:
    terms = [*topics, *(term(ENTITY, x) for x in ids)]
    change = "INSERT INTO page_topics VALUES (?, ?, ?, ?)"
    if sign < 0:
        change = "DELETE FROM page_topics WHERE topic=? AND day=? AND page=? AND site=?"
    store.each(change, ((name, day, page, site) for name in terms))
    store.each(
        "INSERT INTO publishing VALUES (?, ?, ?, ?4) ON CONFLICT DO UPDATE SET pages = pages + ?4",
        [*((day, "", x, sign) for x in ("", *terms)), *((day, site, x, sign) for x in topics)],
    )
    store.each("UPDATE entities SET pages = pages + ? WHERE id=?", ((sign, x) for x in ids))
