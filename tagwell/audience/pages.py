"""The queries for editors: related pages, search, a visitor's next page, and what to cover next."""

from collections import Counter
from collections.abc import Collection, Iterator
from datetime import date
from itertools import islice
from typing import Literal

import msgspec
import numpy as np

from tagwell.audience.embeddings import Vector
from tagwell.audience.profile_terms import ENTITY, site_of, term
from tagwell.audience.reader import BASELINE_DAYS, RECENT_DAYS, AudienceReader, Rows
from tagwell_core.errors import TagwellError
from tagwell_streams.events import TOPIC_TASK

MAX_NEAREST_PAGES = 100
MAX_NEWEST_PAGES = 1000
MAX_LATEST_READS = 20
MIN_READS = 10
"""A topic with fewer recent reads is ranked last, since its figures are noise."""
SUMMARY_COLUMNS = "url, title, p.day, topics"
DemandOrder = Literal["reads_a_page", "growth"]


class PageSummary(msgspec.Struct, frozen=True):
    url: str
    title: str | None
    published: date
    topics: list[str]
    closeness: float | None = None


class TopicDemand(msgspec.Struct, frozen=True):
    topic: str
    name: str
    reads: int
    pages: int
    reads_a_page: float
    growth: float | None


def related(
    reader: AudienceReader, url: str, site: str | None = None, topic: str | None = None
) -> Rows[PageSummary]:
    """Return the pages nearest in meaning to a page, without copies of it."""
    vector = reader.require_page_vector(url)
    return _nearest_pages(reader, vector, site, topic, exclude=[reader.canonical_url(url)])


def search(
    reader: AudienceReader,
    phrase: str | None = None,
    site: str | None = None,
    topic: str | None = None,
    entity: str | None = None,
) -> Rows[PageSummary]:
    """Return the pages nearest in meaning to a phrase, or else a topic's or an entity's newest."""
    if phrase is not None and entity is None:
        return _nearest_pages(reader, reader.phrase_vector(phrase), site, topic)
    if phrase is None and topic is not None and entity is None:
        return _newest_pages(reader, reader.subtree_ids(TOPIC_TASK, [topic]), site)
    if phrase is None and topic is None and entity is not None:
        return _newest_pages(reader, [term(ENTITY, entity)], site)
    raise TagwellError("Give a phrase, a topic or both, or else an entity.")


def next_pages(
    reader: AudienceReader, visitor: str, site: str | None = None, topic: str | None = None
) -> Rows[PageSummary]:
    """Return the unread pages nearest to what a visitor has read recently."""
    reads = reader.profile(visitor).reads
    vectors = []
    for read in reads[-MAX_LATEST_READS:]:
        vector = reader.page_vector(read.url)
        if vector is not None:
            half_lives = (reads[-1].at - read.at).days / reader.settings.half_life_days
            vectors.append(vector * 0.5**half_lives)
    if not vectors:
        return Rows.of([])
    urls = [read.url for read in reads]
    return _nearest_pages(reader, np.sum(vectors, axis=0), site, topic, exclude=urls)


def demand(
    reader: AudienceReader, by: DemandOrder = "reads_a_page", site: str | None = None
) -> Rows[TopicDemand]:
    """Return each topic's reads in the last 3 weeks, per page published and against before."""
    store = reader.store
    taxonomy = reader.taxonomy(TOPIC_TASK)
    baseline_end = store.today - RECENT_DAYS
    where = "day > ?1 AND site = ?2"
    values = baseline_end - BASELINE_DAYS, _parse_host(site) or ""

    # The topic "" counts the reads of all topics.
    recent: Counter[str] = Counter()
    baseline: Counter[str] = Counter()
    query = f"SELECT topic, day > ?3, sum(reads) FROM reading WHERE {where} GROUP BY 1, 2"
    for topic, is_recent, count in store.all(query, *values, baseline_end):
        for current in taxonomy.current([topic]) if topic else [""]:
            (recent if is_recent else baseline)[current] += count

    pages: Counter[str] = Counter()
    query = f"SELECT total(pages) FROM publishing WHERE {where} AND topic = ?3"
    for label in taxonomy.resolving:
        pages[taxonomy[label.id].id] += int(store.one(query, *values, label.id))

    rows = []
    for topic in sorted(recent.keys() - {""}):
        reads = recent[topic]
        growth = None
        if baseline[""]:
            expected = baseline[topic] * recent[""] / baseline[""]
            growth = round((reads + 1) / (expected + 1), 2)
        per_page = round(reads / max(1, pages[topic]), 2)
        rows.append(TopicDemand(topic, taxonomy[topic].name, reads, pages[topic], per_page, growth))
    return Rows.of(sorted(rows, key=lambda row: (row.reads < MIN_READS, -(getattr(row, by) or 0))))


def _newest_pages(
    reader: AudienceReader, terms: Collection[str], site: str | None
) -> Rows[PageSummary]:
    host = _parse_host(site)
    newest = (
        "SELECT day, page FROM page_topics WHERE topic=?1 AND (?2 IS NULL OR site = ?2) "
        "ORDER BY day DESC, page DESC LIMIT ?3"
    )
    found = {
        row for name in terms for row in reader.store.all(newest, name, host, MAX_NEWEST_PAGES)
    }
    page_ids = [page_id for _, page_id in sorted(found, reverse=True)[:MAX_NEWEST_PAGES]]

    def between(start: int, stop: int) -> list[PageSummary]:
        query = f"SELECT {SUMMARY_COLUMNS} FROM pages p WHERE id=?"
        return [
            _to_summary(*row)
            for page_id in page_ids[start:stop]
            for row in reader.store.all(query, page_id)
        ]

    return Rows(len(page_ids), between)


def _nearest_pages(
    reader: AudienceReader,
    vector: Vector,
    site: str | None,
    topic: str | None,
    exclude: Collection[str] = (),
) -> Rows[PageSummary]:
    """Return the pages nearest to a vector, each text once, and none with an excluded page's."""
    topics = reader.subtree_ids(TOPIC_TASK, [topic]) if topic else None
    host = _parse_host(site)
    digests = "SELECT digest FROM pages WHERE url IN (SELECT value FROM json_each(?))"
    seen = {digest for (digest,) in reader.store.all(digests, list(exclude))}
    query = f"SELECT digest, site, {SUMMARY_COLUMNS} FROM pages p WHERE vector=?"

    def matches() -> Iterator[PageSummary]:
        for vector_id, similarity in reader.index.nearest(vector):
            for digest, page_host, *values in reader.store.all(query, vector_id):
                page = msgspec.structs.replace(_to_summary(*values), closeness=similarity)
                on_topic = topics is None or not topics.isdisjoint(page.topics)
                on_site = not host or page_host == host
                if on_topic and on_site and digest not in seen:
                    seen.add(digest)
                    yield page

    return Rows.of(list(islice(matches(), MAX_NEAREST_PAGES)))


def _to_summary(url: str, title: str | None, day: int, topics: str) -> PageSummary:
    return PageSummary(url, title, date.fromordinal(day), msgspec.json.decode(topics))


def _parse_host(site: str | None) -> str | None:
    """Return the host, without its port, of a site written as in the collector's settings."""
    if not site:
        return None
    try:
        return site_of(site if "://" in site else f"//{site}")
    except ValueError:
        raise TagwellError(f"{site!r} is no host, such as news.example.") from None
