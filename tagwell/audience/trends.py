"""Queries the trends of topics and entities over 15 weeks, and lays the topics out on a map."""

from collections.abc import Mapping
from datetime import date

import msgspec
import numpy as np

from tagwell.audience.embeddings import decode_vector
from tagwell.audience.page_terms import ENTITY, TAGGED
from tagwell.audience.profile_terms import term
from tagwell.audience.reader import BASELINE_DAYS, RECENT_DAYS, AudienceReader, Rows
from tagwell_models.taxonomy.tree import Label
from tagwell_streams.events import TOPIC_TASK

WEEKS = (RECENT_DAYS + BASELINE_DAYS) // 7
PAGES_PER_CENTROID = 8
"""How many of a topic's newest pages give it its place on the map."""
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

    @property
    def rank(self) -> tuple[int, int, str]:
        """A key that sorts the most read topic first."""
        return -sum(self.reads), -self.pages, self.id


class EntityTrend(msgspec.Struct, frozen=True):
    """An entity with the pages `published` about it by week, the latest last."""

    id: str
    name: str
    pages: int
    published: list[int]


def topics(reader: AudienceReader) -> Rows[TopicTrend]:
    """Return the topics that pages are tagged with, the most read first.

    A topic's figures include the topics below it, as its list of pages does.
    """
    store = reader.store
    today = store.today
    labels = [label for label in reader.taxonomy(TOPIC_TASK) if _is_used(reader, label.id)]
    newest_vectors = (
        "SELECT v.vector "
        "FROM (SELECT page FROM page_topics WHERE topic=? ORDER BY day DESC LIMIT ?) "
        "JOIN pages p ON p.id = page JOIN vectors v ON v.id = p.vector"
    )
    centroids = {}
    for label in labels:
        rows = store.all(newest_vectors, label.id, PAGES_PER_CENTROID)
        if rows:
            centroids[label.id] = np.mean([decode_vector(stored) for (stored,) in rows], axis=0)
    places = _map_positions(centroids)
    trends = [topic_trend(reader, label, today, places.get(label.id)) for label in labels]
    return Rows.of(sorted(trends, key=lambda trend: trend.rank))


def topic_trend(
    reader: AudienceReader, label: Label, today: int, place: tuple[float, float] | None = None
) -> TopicTrend:
    reads = weekly_counts(reader, "reads", "reading", label.id, today)
    return TopicTrend(label.id, label.name, page_count(reader, label.id), reads, place)


def page_count(reader: AudienceReader, page_term: str, site: str = "") -> int:
    """Return how many pages have a term, at one site or at all."""
    query = "SELECT total(pages) FROM publishing WHERE site=? AND topic=?"
    return int(reader.store.one(query, site, page_term))


def _is_used(reader: AudienceReader, topic: str) -> bool:
    """Return whether a page or a read is tagged with this very topic."""
    query = (
        "SELECT EXISTS (SELECT 1 FROM page_topics WHERE topic=?1) "
        "OR EXISTS (SELECT 1 FROM item_terms WHERE term=?1)"
    )
    return bool(reader.store.one(query, term(TAGGED, topic)))


def entities(reader: AudienceReader) -> Rows[EntityTrend]:
    """Return the entities, with those that the most pages are about first."""
    return entity_trends(reader, "pages > 0")


def entity_trends(reader: AudienceReader, where: str, *values: object) -> Rows[EntityTrend]:
    """Return the entities that an SQL condition selects, with those of the most pages first."""
    store = reader.store
    query = (
        f"SELECT id, name, pages FROM entities WHERE {where} "
        "ORDER BY pages DESC, id DESC LIMIT ? OFFSET ?"
    )
    last_day = store.one("SELECT max(day) FROM publishing WHERE site='' AND topic='' AND pages > 0")

    def trend(key: str, name: str, pages: int) -> EntityTrend:
        published = weekly_counts(reader, "pages", "publishing", term(ENTITY, key), last_day)
        return EntityTrend(key, name, pages, published)

    return Rows(
        store.one(f"SELECT count(*) FROM entities WHERE {where}", *values),
        lambda start, stop: [trend(*row) for row in store.all(query, *values, stop - start, start)],
    )


def weekly_counts(
    reader: AudienceReader, column: str, table: str, topic: str, today: int, weeks: int = WEEKS
) -> list[int]:
    """Sum a column of a table of daily counts by week, the latest last."""
    counts = dict(reader.store.all(WEEKLY_QUERY.format(column, table), today, topic, weeks))
    return [counts.get(weeks_ago, 0) for weeks_ago in reversed(range(weeks))]


def week_starts(today: int, weeks: int) -> dict[int, date]:
    """Return the first day of each week up to today, the latest last, by how many weeks ago."""
    return {ago: date.fromordinal(max(1, today - 7 * ago - 6)) for ago in reversed(range(weeks))}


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
