"""For editors: related pages, search, a visitor's next page, and what to cover next."""

from collections import Counter
from collections.abc import Collection, Iterator
from datetime import date
from itertools import islice
from typing import Annotated, Literal

import msgspec
import numpy as np

from tagwell.audience.reader import EARLIER_DAYS, RECENT_DAYS, Reader, Rows
from tagwell.audience.terms import ENTITY, site_of, term
from tagwell.audience.vector_index import Vector
from tagwell_core.errors import TagwellError
from tagwell_streams.events import TOPIC_TASK

MAX_FOUND, MAX_NEWEST = 100, 1000
LATEST_READS = 20
MIN_READS = 10
"""A topic with fewer recent reads is ranked last, since its figures are noise."""
COLUMNS = "url, title, p.day, topics"
Site = Annotated[str | None, msgspec.Meta(description="Only pages of this host.")]
Topic = Annotated[str | None, msgspec.Meta(description="Only pages of this topic or one below.")]
Entity = Annotated[str | None, msgspec.Meta(description="The id of an entity.")]


class PageSummary(msgspec.Struct, frozen=True):
    url: str
    title: str | None
    published: date
    topics: list[str]
    closeness: float | None = None


class Demand(msgspec.Struct, frozen=True):
    topic: str
    name: str
    reads: int
    pages: int
    reads_a_page: float
    growth: float | None


def related(reader: Reader, url: str, site: Site = None, topic: Topic = None) -> Rows[PageSummary]:
    """The pages nearest in meaning to a page, without copies of it."""
    return _nearest(reader, reader.known_vector(url), [reader.url(url)], site, topic)


def search(
    reader: Reader,
    phrase: str | None = None,
    site: Site = None,
    topic: Topic = None,
    entity: Entity = None,
) -> Rows[PageSummary]:
    """The pages nearest in meaning to a phrase, or else a topic's or an entity's newest pages."""
    if phrase is not None and entity is None:
        return _nearest(reader, reader.phrase_vector(phrase), [], site, topic)
    if phrase is not None or (topic is None) == (entity is None):
        raise TagwellError("Give a phrase, a topic or both, or else an entity.")
    terms = reader.under(TOPIC_TASK, [topic]) if topic is not None else {term(ENTITY, entity or "")}
    site = _host(site)
    newest = (
        "SELECT day, page FROM page_topics WHERE topic=?1 AND (?2 IS NULL OR site = ?2) "
        "ORDER BY day DESC, page DESC LIMIT ?3"
    )
    found = {row for name in terms for row in reader.store.all(newest, name, site, MAX_NEWEST)}
    rows = [row for _, row in sorted(found, reverse=True)[:MAX_NEWEST]]
    query = f"SELECT {COLUMNS} FROM pages p WHERE id=?"
    return Rows(
        len(rows),
        lambda start, stop: [
            _page(*x) for n in rows[start:stop] for x in reader.store.all(query, n)
        ],
    )


def next_pages(
    reader: Reader, visitor: str, site: Site = None, topic: Topic = None
) -> Rows[PageSummary]:
    """The unread pages nearest to what a visitor has read of late."""
    profile, vectors = reader.profile(visitor), []
    for read in profile.reads[-LATEST_READS:]:
        if (vector := reader.page_vector(read.url)) is not None:
            age = (profile.reads[-1].at - read.at).days / reader.settings.half_life_days
            vectors.append(vector * 0.5**age)
    if not vectors:
        return Rows.of([])
    return _nearest(reader, np.sum(vectors, axis=0), [x.url for x in profile.reads], site, topic)


def demand(
    reader: Reader, by: Literal["reads_a_page", "growth"] = "reads_a_page", site: Site = None
) -> Rows[Demand]:
    """Each topic's reads in the last 3 weeks: for each page published, and against before."""
    store, taxonomy = reader.store, reader.taxonomy(TOPIC_TASK)
    border = store.today - RECENT_DAYS
    values = border - EARLIER_DAYS, _host(site) or ""
    where = "day > ?1 AND site = ?2"
    before, recent, pages = Counter[str](), Counter[str](), Counter[str]()
    sums = f"SELECT topic, day > ?3, sum(reads) FROM reading WHERE {where} GROUP BY 1, 2"
    for topic, is_recent, count in store.all(sums, *values, border):
        for label in taxonomy.current([topic]) if topic else [""]:
            (recent if is_recent else before)[label] += count
    for topic in (x.id for x in taxonomy.resolving):
        counting = f"SELECT total(pages) FROM publishing WHERE {where} AND topic = ?3"
        pages[taxonomy[topic].id] += int(store.one(counting, *values, topic))

    def row(topic: str) -> Demand:
        reads, growth = recent[topic], None
        if before[""]:
            usual = before[topic] * recent[""] / before[""]
            growth = round((reads + 1) / (usual + 1), 2)
        each = round(reads / max(1, pages[topic]), 2)
        return Demand(topic, taxonomy[topic].name, reads, pages[topic], each, growth)

    rows = [row(topic) for topic in sorted(recent) if topic]
    return Rows.of(sorted(rows, key=lambda x: (x.reads < MIN_READS, -(getattr(x, by) or 0))))


def _nearest(
    reader: Reader, vector: Vector, read: Collection[str], site: str | None, topic: str | None
) -> Rows[PageSummary]:
    topics, site = reader.under(TOPIC_TASK, [topic]) if topic else None, _host(site)
    copies = "SELECT digest FROM pages WHERE url IN (SELECT value FROM json_each(?))"
    seen = {content for (content,) in reader.store.all(copies, list(read))}
    query = f"SELECT digest, site, {COLUMNS} FROM pages p WHERE vector=?"

    def found() -> Iterator[PageSummary]:
        for row, closeness in reader.index.nearest(vector):
            for content, host, *values in reader.store.all(query, row):
                page = msgspec.structs.replace(_page(*values), closeness=closeness)
                fits = topics is None or not topics.isdisjoint(page.topics)
                if fits and content not in seen and (not site or host == site):
                    seen.add(content)
                    yield page

    return Rows.of(list(islice(found(), MAX_FOUND)))


def _page(url: str, title: str | None, day: int, topics: str) -> PageSummary:
    return PageSummary(url, title, date.fromordinal(day), msgspec.json.decode(topics))


def _host(site: str | None) -> str | None:
    """A site may be written as in the collector's settings. Its port does not count here."""
    try:
        return site_of(site if "://" in site else f"//{site}") if site else None
    except ValueError:
        raise TagwellError(f"{site!r} is no host, such as news.example.") from None
