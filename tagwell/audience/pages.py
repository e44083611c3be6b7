"""The queries for editors: related pages, search, a person's next page, and what to cover next."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from datetime import date
from itertools import islice
from typing import Literal

import msgspec
import numpy as np

from tagwell.audience.embeddings import Vector
from tagwell.audience.page_terms import ENTITY, TAGGED, term_values
from tagwell.audience.people import find_person
from tagwell.audience.profile_terms import parse_host, term
from tagwell.audience.reader import BASELINE_DAYS, RECENT_DAYS, AudienceReader, Rows
from tagwell.audience.trends import page_count
from tagwell_core.errors import TagwellError
from tagwell_streams.events import TOPIC_TASK
from tagwell_streams.intake.urls import is_web_page

MAX_NEAREST_PAGES = 100
MAX_LATEST_READS = 20
MIN_READS = 10
"""A topic with fewer recent reads is ranked last, since its figures are noise."""
SUMMARY_COLUMNS = "url, title, p.day, terms"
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
    only_close: bool = False,
) -> Rows[PageSummary]:
    """Return the pages nearest in meaning to a phrase, or else a topic's or an entity's newest.

    With `only_close`, a page must be within the setting `closeness` of the phrase.
    """
    if phrase is not None and entity is None:
        floor = reader.settings.closeness if only_close else None
        return _nearest_pages(reader, reader.phrase_vector(phrase), site, topic, floor=floor)
    if phrase is None and topic is not None and entity is None:
        return _newest_pages(reader, reader.label(TOPIC_TASK, topic).id, site)
    if phrase is None and topic is None and entity is not None:
        return _newest_pages(reader, term(ENTITY, entity), site)
    raise TagwellError("Give a phrase, a topic or both, or else an entity.")


def next_pages(
    reader: AudienceReader, visitor: str, site: str | None = None, topic: str | None = None
) -> Rows[PageSummary]:
    """Return the unread pages nearest to what a person has read recently."""
    reads = find_person(reader.store, visitor).reads
    vectors = []
    for read in reads[-MAX_LATEST_READS:]:
        vector = reader.page_vector(read.url)
        if vector is not None:
            half_lives = (reads[-1].at - read.at).days / reader.settings.half_life_days
            vectors.append(vector * read.weight * 0.5**half_lives)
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
    values = baseline_end - BASELINE_DAYS, parse_host(site) or ""

    # The topic "" counts the reads of all topics.
    recent: Counter[str] = Counter()
    baseline: Counter[str] = Counter()
    query = f"SELECT topic, day > ?3, sum(reads) FROM reading WHERE {where} GROUP BY 1, 2"
    for topic, is_recent, count in store.all(query, *values, baseline_end):
        (recent if is_recent else baseline)[topic] = count

    rows = []
    count_pages = f"SELECT total(pages) FROM publishing WHERE {where} AND topic = ?3"
    for topic in sorted(label.id for label in taxonomy if recent[term(TAGGED, label.id)]):
        pages = int(store.one(count_pages, *values, topic))
        reads = recent[topic]
        growth = None
        if baseline[""]:
            expected = baseline[topic] * recent[""] / baseline[""]
            growth = round((reads + 1) / (expected + 1), 2)
        per_page = round(reads / max(1, pages), 2)
        rows.append(TopicDemand(topic, taxonomy[topic].name, reads, pages, per_page, growth))
    return Rows.of(sorted(rows, key=lambda row: (row.reads < MIN_READS, -(getattr(row, by) or 0))))


def page_summaries(reader: AudienceReader, urls: Sequence[str]) -> list[PageSummary]:
    """Return the known pages among some canonical URLs, in the order given."""
    query = f"SELECT {SUMMARY_COLUMNS} FROM json_each(?) CROSS JOIN pages p ON url = value"
    return [_to_summary(*row) for row in reader.store.all(query, list(urls))]


def _newest_pages(reader: AudienceReader, page_term: str, site: str | None) -> Rows[PageSummary]:
    host = parse_host(site) or ""
    query = f"""
    SELECT {SUMMARY_COLUMNS} FROM (
        SELECT page FROM page_topics WHERE topic=?1 AND ?2 IN ('', site)
        ORDER BY day DESC, page DESC LIMIT ?3 OFFSET ?4
    ) JOIN pages p ON id = page ORDER BY day DESC, id DESC
    """

    def between(start: int, stop: int) -> list[PageSummary]:
        rows = reader.store.all(query, page_term, host, stop - start, start)
        return [_to_summary(*row) for row in rows]

    return Rows(page_count(reader, page_term, host), between)


def _nearest_pages(
    reader: AudienceReader,
    vector: Vector,
    site: str | None,
    topic: str | None,
    exclude: Collection[str] = (),
    floor: float | None = None,
) -> Rows[PageSummary]:
    """Return the web pages nearest to a vector, each text once, and no excluded page's text."""
    topics = reader.subtree_ids(TOPIC_TASK, [topic]) if topic else None
    host = parse_host(site)
    digests = "SELECT digest FROM pages WHERE url IN (SELECT value FROM json_each(?))"
    seen = {digest for (digest,) in reader.store.all(digests, list(exclude))}
    query = f"SELECT digest, site, {SUMMARY_COLUMNS} FROM pages p WHERE vector=?"

    def matches() -> Iterator[PageSummary]:
        for vector_id, similarity in reader.index.nearest(vector):
            if floor is not None and similarity < floor:
                return
            for digest, page_host, *values in reader.store.all(query, vector_id):
                page = msgspec.structs.replace(_to_summary(*values), closeness=similarity)
                on_topic = topics is None or not topics.isdisjoint(page.topics)
                on_site = not host or page_host == host
                if on_topic and on_site and is_web_page(page.url) and digest not in seen:
                    seen.add(digest)
                    yield page

    return Rows.of(list(islice(matches(), MAX_NEAREST_PAGES)))


def _to_summary(url: str, title: str | None, day: int, terms: str) -> PageSummary:
    return PageSummary(url, title, date.fromordinal(day), list(term_values(terms, TAGGED)))
