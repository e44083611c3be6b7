"""Topics and entities over the last 15 weeks, and a map of the topics."""

from collections import Counter, defaultdict
from collections.abc import Mapping

import msgspec
import numpy as np

from tagwell.audience.reader import EARLIER_DAYS, RECENT_DAYS, Reader, Rows
from tagwell.audience.terms import ENTITY, term
from tagwell.audience.vector_index import unpack
from tagwell_streams.events import TOPIC_TASK

WEEKS = (RECENT_DAYS + EARLIER_DAYS) // 7
PLACED_BY = 8
"""How many of a topic's newest pages give it its place on the map."""
MAX_ENTITIES = 1000
WEEKLY = (
    "SELECT max(0, ?1 - day) / 7, sum({0}) FROM {1} "
    "WHERE site='' AND topic=?2 AND day > ?1 - ?3 * 7 GROUP BY 1"
)


class TopicTrend(msgspec.Struct, frozen=True):
    """`reads` is by week, the latest last. Topics with near `place`s have pages that are alike."""

    id: str
    name: str
    pages: int
    reads: list[int]
    place: tuple[float, float] | None


class EntityTrend(msgspec.Struct, frozen=True):
    """`published` is its pages by week, the latest last."""

    id: str
    name: str
    pages: int
    published: list[int]


def topics(reader: Reader) -> Rows[TopicTrend]:
    """The topics that have pages or reads, the most read first."""
    store, taxonomy, today = reader.store, reader.taxonomy(TOPIC_TASK), reader.store.today
    pages, reads = Counter[str](), defaultdict[str, np.ndarray](lambda: np.zeros(WEEKS, int))
    vectors = defaultdict[str, list[np.ndarray]](list)
    newest = (
        "SELECT v.vector "
        "FROM (SELECT page FROM page_topics WHERE topic=? ORDER BY day DESC LIMIT ?) "
        "JOIN pages p ON p.id = page JOIN vectors v ON v.id = p.vector"
    )
    for label in taxonomy.resolving:
        now = taxonomy[label.id].id
        counting = "SELECT sum(pages) FROM publishing WHERE site='' AND topic=?"
        pages[now] += store.one(counting, label.id) or 0
        reads[now] += _weekly(reader, "reads", "reading", label.id, today)
        vectors[now] += [unpack(x) for (x,) in store.all(newest, label.id, PLACED_BY)]
    places = _places({x: np.mean(found, axis=0) for x, found in vectors.items() if found})
    rows = [
        TopicTrend(x, taxonomy[x].name, count, reads[x].tolist(), places.get(x))
        for x, count in pages.items()
        if count or reads[x].any()
    ]
    return Rows.of(sorted(rows, key=lambda x: (-sum(x.reads), -x.pages, x.id)))


def entities(reader: Reader) -> Rows[EntityTrend]:
    """The 1,000 entities that the most pages are about."""
    store = reader.store
    query = "SELECT id, name, pages FROM entities WHERE pages > 0 ORDER BY pages DESC LIMIT ?"
    found = store.all(query, MAX_ENTITIES)
    today = store.one("SELECT max(day) FROM publishing WHERE site='' AND topic='' AND pages > 0")

    def row(key: str, name: str, pages: int) -> EntityTrend:
        return EntityTrend(
            key, name, pages, _weekly(reader, "pages", "publishing", term(ENTITY, key), today)
        )

    return Rows(len(found), lambda start, stop: [row(*x) for x in found[start:stop]])


def _weekly(reader: Reader, column: str, table: str, topic: str, today: int) -> list[int]:
    counts = dict(reader.store.all(WEEKLY.format(column, table), today, topic, WEEKS))
    return [counts.get(ago, 0) for ago in reversed(range(WEEKS))]


def _places(centres: Mapping[str, np.ndarray]) -> dict[str, tuple[float, float]]:
    """The first two principal components, each scaled to run from 0 to 1."""
    if len(centres) < 3:
        return {}
    rows = np.array(list(centres.values()))
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    points = np.linalg.svd(rows - rows.mean(axis=0), full_matrices=False)[0][:, :2]
    points = (points - points.min(axis=0)) / np.maximum(np.ptp(points, axis=0), 1e-9)
    return {
        name: (round(x, 3), round(y, 3))
        for name, (x, y) in zip(centres, points.tolist(), strict=True)
    }
