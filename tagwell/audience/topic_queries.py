"""The queries on one topic or entity. A topic includes the topics below it."""

from collections import Counter
from datetime import date

import msgspec
import numpy as np

from tagwell.audience.page_terms import ENTITY, term_values
from tagwell.audience.person_queries import NamedLabel, PersonRow, person_rows
from tagwell.audience.profile_terms import term
from tagwell.audience.reader import AudienceReader, Rows
from tagwell.audience.segment_conditions import Condition, match_members, topic_ids
from tagwell.audience.store import NotFound
from tagwell.audience.trends import (
    WEEKS,
    TopicTrend,
    page_count,
    topic_trend,
    week_starts,
    weekly_counts,
)
from tagwell_streams.events import TOPIC_TASK

MAX_PAGES_FOR_ENTITIES = 1000


class TopicWeek(msgspec.Struct, frozen=True):
    start: date
    reads: int
    published: int


class TopicDetail(msgspec.Struct, frozen=True):
    """A topic with its `path` from the root to its parent, and its weeks, the latest last."""

    id: str
    name: str
    description: str
    path: list[NamedLabel]
    pages: int
    series: list[TopicWeek]


class TopicEntity(NamedLabel, frozen=True):
    pages: int


class EntityWeek(msgspec.Struct, frozen=True):
    start: date
    published: int


class EntityDetail(TopicEntity, frozen=True):
    series: list[EntityWeek]


def topic(reader: AudienceReader, name: str, weeks: int = WEEKS) -> TopicDetail:
    """Return a topic with its reads and new pages by week."""
    label = reader.label(TOPIC_TASK, name)
    ancestors = reader.taxonomy(TOPIC_TASK).ancestors(label.id)
    return TopicDetail(
        id=label.id,
        name=label.name,
        description=label.description,
        path=[NamedLabel(ancestor.id, ancestor.name) for ancestor in reversed(ancestors)],
        pages=page_count(reader, label.id),
        series=_series(reader, label.id, weeks),
    )


def entity(reader: AudienceReader, key: str, weeks: int = WEEKS) -> EntityDetail:
    """Return an entity with the new pages about it by week."""
    for name, pages in reader.store.all("SELECT name, pages FROM entities WHERE id=?", key):
        if pages:
            weekly = _series(reader, term(ENTITY, key), weeks)
            series = [EntityWeek(week.start, week.published) for week in weekly]
            return EntityDetail(key, name, pages, series)
    raise NotFound("No page is about this entity.")


def topic_children(reader: AudienceReader, name: str) -> Rows[TopicTrend]:
    """Return the topics right under a topic, the most read first."""
    children = reader.taxonomy(TOPIC_TASK).children(reader.label(TOPIC_TASK, name).id)
    today = reader.store.today
    trends = [topic_trend(reader, child, today) for child in children]
    return Rows.of(sorted(trends, key=lambda trend: trend.rank))


def topic_entities(reader: AudienceReader, name: str) -> Rows[TopicEntity]:
    """Return the entities of a topic's 1,000 newest pages, those of the most pages first."""
    query = (
        "SELECT terms FROM (SELECT page FROM page_topics WHERE topic=? ORDER BY day DESC LIMIT ?) "
        "JOIN pages ON id = page"
    )
    rows = reader.store.all(query, reader.label(TOPIC_TASK, name).id, MAX_PAGES_FOR_ENTITIES)
    counts = Counter(entity for (terms,) in rows for entity in term_values(terms, ENTITY))
    ranked = sorted(counts.items(), key=lambda item: (-item[1], item[0]))

    def between(start: int, stop: int) -> list[TopicEntity]:
        return [
            TopicEntity(key, reader.store.one("SELECT name FROM entities WHERE id=?", key), pages)
            for key, pages in ranked[start:stop]
        ]

    return Rows(len(ranked), between)


def topic_readers(reader: AudienceReader, name: str, *, with_contacts: bool) -> Rows[PersonRow]:
    """Return the segment of the people who are interested in a topic, the keenest first."""
    topic_id = reader.label(TOPIC_TASK, name).id
    mask = match_members(reader, [Condition(TOPIC_TASK, (topic_id,))])
    people, scores = reader.columns.interest(topic_ids(reader, [topic_id]), reader.store.today)
    is_member = mask[people]
    people = people[is_member]
    scores = scores[is_member].round(6)

    def between(start: int, stop: int) -> list[PersonRow]:
        # Only those who score at least as high as the last one asked for need sorting.
        lowest = np.partition(scores, -stop)[-stop] if stop < len(scores) else 0
        top = np.flatnonzero(scores >= lowest)
        order = np.lexsort((people[top], -scores[top]))
        rows = people[top][order][start:stop].tolist()
        return person_rows(reader, rows, with_contacts=with_contacts)

    return Rows(len(people), between)


def _series(reader: AudienceReader, page_term: str, weeks: int) -> list[TopicWeek]:
    today = reader.store.today
    starts = week_starts(today, weeks).values()
    reads = weekly_counts(reader, "reads", "reading", page_term, today, weeks)
    published = weekly_counts(reader, "pages", "publishing", page_term, today, weeks)
    return list(map(TopicWeek, starts, reads, published))
