"""Turns a page's topics and entities into the terms under which it and its reads are indexed.

| Term | The page |
|---|---|
| `ID` | has this topic or one below it |
| `tagged=ID` | has this very topic |
| `entity=ID` | is about this entity |
| `@HASH` | has this URL. Only reads are indexed by it |

Topics are indexed by the id that is in use today, and each term once. So a read counts once for
a topic, however many of its page's tags are below that topic or were merged into it.
"""

from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache

import msgspec

from tagwell.audience.profile_terms import term
from tagwell.audience.store import ReadStore
from tagwell_core.hashing import digest
from tagwell_models.taxonomy.tree import Taxonomy

TAGGED = "tagged"
ENTITY = "entity"
URL_PREFIX = "@"
MAX_CACHED_TERM_LISTS = 50_000
TopicTerms = Mapping[str, Sequence[str]]
"""The terms of each label id that a page may have."""


def topic_terms(taxonomy: Taxonomy) -> TopicTerms:
    """Return the terms of each label that is in use, or whose successor is."""
    terms = {}
    for label in taxonomy.resolving:
        current = taxonomy[label.id].id
        ancestors = [ancestor.id for ancestor in taxonomy.ancestors(current)]
        terms[label.id] = [term(TAGGED, current), current, *ancestors]
    return terms


def stored_topic_terms(store: ReadStore) -> TopicTerms:
    """Return the topics' terms by the taxonomy with which the store is indexed."""
    return msgspec.json.decode(store.get_fact("topic_terms") or "{}", type=dict[str, list[str]])


def page_terms(topics: Iterable[str], entities: Iterable[str], known: TopicTerms) -> list[str]:
    """Return a page's terms in sorted order. An unknown or retired topic has none."""
    terms = {name for topic in topics for name in known.get(topic, ())}
    return sorted(terms | {term(ENTITY, entity) for entity in entities})


def url_term(url: str) -> str:
    return URL_PREFIX + digest(url)[:16]


def is_topic_term(name: str) -> bool:
    return not name.startswith((URL_PREFIX, term(ENTITY, "")))


@lru_cache(MAX_CACHED_TERM_LISTS)
def term_values(stored_terms: str, field: str) -> tuple[str, ...]:
    """Return the ids that a stored list of terms has for `tagged` or `entity`."""
    prefix = term(field, "")
    terms = msgspec.json.decode(stored_terms, type=list[str])
    return tuple(name.removeprefix(prefix) for name in terms if name.startswith(prefix))
