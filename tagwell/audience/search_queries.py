"""Finds pages, companies, form values, topics and entities by their words.

A result has every word of the search. People and accounts are found by their own query modules.
"""

from collections.abc import Callable, Collection
from contextlib import suppress
from datetime import datetime
from typing import TypeVar

import msgspec

from tagwell.audience.pages import PageSummary, page_summaries
from tagwell.audience.person_queries import (
    MAX_SEARCHED_WORDS,
    NamedLabel,
    last_word_like,
    named_labels,
    registrant,
)
from tagwell.audience.reader import AudienceReader, Rows
from tagwell.audience.records import find_record
from tagwell.audience.search_indexer import search_words
from tagwell.audience.store import NotFound
from tagwell.audience.trends import EntityTrend, TopicTrend, entity_trends, topic_trend
from tagwell_core.errors import TagwellError
from tagwell_core.text import fold
from tagwell_streams.events import TOPIC_TASK, Account, Enriched, RegistrationEnriched
from tagwell_streams.intake.urls import is_web_page

T = TypeVar("T")
HAVING_WORD = "SELECT entry FROM search_words WHERE stream=? AND word BETWEEN ? AND ?"


class CompanyRow(msgspec.Struct, frozen=True):
    key: str
    name: str
    domain: str | None
    tags: dict[str, list[NamedLabel]]


class FormValue(msgspec.Struct, frozen=True):
    """A value of a form's field. Spellings that differ in letter case or spacing are one value."""

    field: str
    id: str
    text: str
    records: int


class RegistrationRow(msgspec.Struct, frozen=True):
    key: str
    at: datetime
    person: str | None
    account: Account | None
    tags: dict[str, list[NamedLabel]]


def search_pages(reader: AudienceReader, text: str) -> Rows[PageSummary]:
    """Return the page with this URL, or else those with these words in their title."""
    if is_web_page(text.strip()):
        with suppress(TagwellError):
            return Rows.of(page_summaries(reader, [reader.canonical_url(text.strip())]))
    return _matching(
        reader, "pages", text, lambda found: page_summaries(reader, [each.id for each in found])
    )


def search_companies(reader: AudienceReader, text: str) -> Rows[CompanyRow]:
    """Return the companies with these words in their name, domain or id."""

    def describe(found: list[FormValue]) -> list[CompanyRow]:
        events = (find_record(reader.store, "companies", each.id) for each in found)
        return [
            CompanyRow(
                event.key,
                event.record.get("name") or event.key,
                event.record.get("domain"),
                _labels(reader, "companies", event),
            )
            for event in events
            if event
        ]

    return _matching(reader, "companies", text, describe)


def search_values(reader: AudienceReader, text: str, hidden: Collection[str]) -> Rows[FormValue]:
    """Return the form values with these words, the commonest first, but none of `hidden` fields."""
    return _matching(reader, "registrations", text, list, hidden)


def search_topics(reader: AudienceReader, text: str) -> Rows[TopicTrend]:
    """Return the topics with these words in their name or aliases, the most read first."""
    searched = search_words(text)[:MAX_SEARCHED_WORDS]
    if not searched or TOPIC_TASK not in reader.home.settings.tasks:
        return Rows.of([])
    trends = []
    for label in reader.taxonomy(TOPIC_TASK):
        if any(_has_words(name, searched) for name in (label.name, *label.aliases)):
            trends.append(topic_trend(reader, label, reader.store.today))
    return Rows.of(sorted(trends, key=lambda trend: trend.rank))


def search_entities(reader: AudienceReader, text: str) -> Rows[EntityTrend]:
    """Return the entities whose name starts so, with those of the most pages first."""
    start = fold(text)
    # The plus keeps SQLite on the index of names.
    where = "+pages > 0 AND folded BETWEEN ? AND ?"
    return entity_trends(reader, where, start, last_word_like(start))


def form_value(reader: AudienceReader, field: str, key: str, hidden: Collection[str]) -> FormValue:
    """Return one value of a field. A value of a `hidden` field is never found."""
    return _find_value(reader, field, key, hidden)[1]


def value_registrations(
    reader: AudienceReader, field: str, key: str, hidden: Collection[str]
) -> Rows[RegistrationRow]:
    """Return the registrations that have a value, in the order of their keys."""
    store = reader.store
    row, value = _find_value(reader, field, key, hidden)
    query = "SELECT key FROM search_records WHERE entry=? ORDER BY key LIMIT ? OFFSET ?"

    def between(start: int, stop: int) -> list[RegistrationRow]:
        keys = store.all(query, row, stop - start, start)
        events = (find_record(store, "registrations", key) for (key,) in keys)
        return [
            RegistrationRow(
                event.key,
                _registered_at(event),
                registrant(store, event),
                event.account,
                _labels(reader, "registrations", event),
            )
            for event in events
            if isinstance(event, RegistrationEnriched)
        ]

    return Rows(value.records, between)


def _registered_at(event: Enriched) -> datetime:
    """Return a registration's own time if it has one. The event's moves with each new tag."""
    return msgspec.convert(event.record.get("at", event.at), datetime)


def _find_value(
    reader: AudienceReader, field: str, key: str, hidden: Collection[str]
) -> tuple[int, FormValue]:
    query = (
        "SELECT id, field, identity, text, records FROM search_entries "
        "WHERE stream='registrations' AND field=? AND identity=?"
    )
    for row, *values in reader.store.all(query, field, key) if field not in hidden else ():
        return row, FormValue(*values)
    raise NotFound("No registration has this value.")


def entries_with_words(stream: str, text: str) -> tuple[str, list[str]]:
    """Return the FROM clause, and its values, for a stream's entries that have every word."""
    searched = search_words(text)[:MAX_SEARCHED_WORDS]
    having_all = " INTERSECT ".join([HAVING_WORD] * len(searched))
    values = [value for word in searched for value in (stream, word, last_word_like(word))]
    return f"FROM search_entries WHERE id IN ({having_all})", values


def _matching(
    reader: AudienceReader,
    stream: str,
    text: str,
    describe: Callable[[list[FormValue]], list[T]],
    hidden: Collection[str] = (),
) -> Rows[T]:
    """Return a stream's entries that have every word, the commonest and latest first."""
    entries, bounds = entries_with_words(stream, text)
    matches = f"{entries} AND field NOT IN (SELECT value FROM json_each(?))"
    values = *bounds, list(hidden)
    # Each page and company has one record, and without it in the order SQLite need not sort.
    order = "records DESC, id DESC" if stream == "registrations" else "id DESC"
    query = f"SELECT field, identity, text, records {matches} ORDER BY {order} LIMIT ? OFFSET ?"

    def between(start: int, stop: int) -> list[T]:
        rows = reader.store.all(query, *values, stop - start, start)
        return describe([FormValue(*row) for row in rows])

    return Rows(reader.store.one(f"SELECT count(*) {matches}", *values), between)


def _has_words(text: str, searched: list[str]) -> bool:
    own = search_words(text)
    return all(any(word <= each <= last_word_like(word) for each in own) for word in searched)


def _labels(reader: AudienceReader, stream: str, event: Enriched) -> dict[str, list[NamedLabel]]:
    return {
        task: named_labels(reader, task, tuple(label.id for label in event.tags[task].labels))
        for task in reader.tasks_of(stream)
        if task in event.tags
    }
