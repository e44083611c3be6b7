"""Queries the trends of topics and entities over 15 weeks, and lays the topics out on a map."""

from collections import Counter, defaultdict
from collections.abc import Mapping

import msgspec
import numpy as np

from tagwell.audience.embeddings import decode_vector
from tagwell.audience.profile_terms import ENTITY, term
from tagwell.audience.reader import BASELINE_DAYS, RECENT_DAYS, AudienceReader, Rows
from tagwell_streams.events import TOPIC_TASK

WEEKS = (RECENT_DAYS + BASELINE_DAYS) // 7
PAGES_PER_CENTROID = 8
"""How many of a topic's newest pages give it its place on the map."""
MAX_ENTITIES = 1000
WEEKLY_QUERY = (
    "SELECT max(0, ?1 - day) / 7, sum({0}) FROM {1} "
    "WHERE site='' AND topic=?2 AND day > ?1 - ?3 * 7 GROUP BY 1"
)


class TopicTrend(msgspec.Struct, frozen=True):
    """A topic with its `reads` by week, the latest last. Similar topics have nearby `place`s."""

    id: str
    name: str
    pages: int
    reads: list[int]
    place: tuple[float, float] | None


class EntityTrend(msgspec.Struct, frozen=True):
    """An entity with the pages `published` about it by week, the latest last."""

    id: str
    name: str
    pages: int
    published: list[int]


def topics(reader: AudienceReader) -> Rows[TopicTrend]:
    """Return the topics that have pages or reads, the most read first."""
    store = reader.store
    taxonomy = reader.taxonomy(TOPIC_TASK)
    today = store.today
    pages: Counter[str] = Counter()
    reads: defaultdict[str, np.ndarray] = defaultdict(lambda: np.zeros(WEEKS, int))
    vectors: defaultdict[str, list[np.ndarray]] = defaultdict(list)
    count_pages = "SELECT sum(pages) FROM publishing WHERE site='' AND topic=?"
    newest_vectors = (
        "SELECT v.vector "
        "FROM (SELECT page FROM page_topics WHERE topic=? ORDER BY day DESC LIMIT ?) "
        "JOIN pages p ON p.id = page JOIN vectors v ON v.id = p.vector"
    )
    for label in taxonomy.resolving:
        # A merged label counts towards the one that it was merged into.
        topic = taxonomy[label.id].id
        pages[topic] += store.one(count_pages, label.id) or 0
        reads[topic] += _weekly_counts(reader, "reads", "reading", label.id, today)
        rows = store.all(newest_vectors, label.id, PAGES_PER_CENTROID)
        vectors[topic] += [decode_vector(stored) for (stored,) in rows]
    places = _map_positions(
        {topic: np.mean(found, axis=0) for topic, found in vectors.items() if found}
    )
    trends = [
        TopicTrend(topic, taxonomy[topic].name, count, reads[topic].tolist(), places.get(topic))
        for topic, count in pages.items()
        if count or reads[topic].any()
    ]
    return Rows.of(sorted(trends, key=lambda trend: (-sum(trend.reads), -trend.pages, trend.id)))


def entities(reader: AudienceReader) -> Rows[EntityTrend]:
    """Return the 1,000 entities that the most pages are about."""
    store = reader.store
    query = "SELECT id, name, pages FROM entities WHERE pages > 0 ORDER BY pages DESC LIMIT ?"
    found = store.all(query, MAX_ENTITIES)
    last_day = store.one("SELECT max(day) FROM publishing WHERE site='' AND topic='' AND pages > 0")

    def trend(key: str, name: str, pages: int) -> EntityTrend:
        published = _weekly_counts(reader, "pages", "publishing", term(ENTITY, key), last_day)
        return EntityTrend(key, name, pages, published)

    return Rows(len(found), lambda start, stop: [trend(*row) for row in found[start:stop]])


def _weekly_counts(
    reader: AudienceReader, column: str, table: str, topic: str, today: int
) -> list[int]:
    """Sum a column of a table of daily counts by week, the latest last."""
    counts = dict(reader.store.all(WEEKLY_QUERY.format(column, table), today, topic, WEEKS))
    return [counts.get(weeks_ago, 0) for weeks_ago in reversed(range(WEEKS))]


def _map_positions(centroids: Mapping[str, np.ndarray]) -> dict[str, tuple[float, float]]:
    """Return each centroid's first two principal components, scaled to run from 0 to 1."""
    if len(centroids) < 3:
        return {}
    rows = np.array(list(centroids.values()))
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    points = np.linalg.svd(rows - rows.mean(axis=0), full_matrices=False)[0][:, :2]
    points = (points - points.min(axis=0)) / np.maximum(np.ptp(points, axis=0), 1e-9)
    return {
        name: (round(x, 3), round(y, 3))
        for name, (x, y) in zip(centroids, points.tolist(), strict=True)
    }
