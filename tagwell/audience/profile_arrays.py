"""Caches the people who have a term, or an interest, as arrays that queries filter quickly."""

from collections.abc import Callable, Collection, Hashable
from typing import NamedTuple

import numpy as np
from cachetools import LRUCache
from numpy.typing import NDArray

from tagwell.audience.store import ReadStore

MAX_CACHED_ENTRIES = 8_000_000
COLUMN_OVERHEAD_ENTRIES = 100
MAX_CHANGED_PEOPLE = 20_000
"""With more changes than this, or than it has entries, a column is read again, not updated."""
CHANGED_PEOPLE = "SELECT id FROM people WHERE change > ?1"
READERS_OF_RETAGGED_PAGES = (
    "SELECT person FROM items CROSS JOIN reads ON item = id WHERE change > ?1"
)
TERM_OF_ALL = "SELECT person, value FROM terms WHERE term=?"
TERM_OF_SOME = (
    "SELECT person, terms.value FROM json_each(?2) AS wanted "
    "CROSS JOIN terms ON term=?1 AND person = wanted.value"
)
READS_OF_ALL = """
SELECT person, day, weight FROM reads WHERE item IN (
    SELECT item FROM item_terms WHERE term IN (SELECT value FROM json_each(?))
)
"""
READS_OF_SOME = """
SELECT person, day, weight FROM reads CROSS JOIN items ON item = id
WHERE person IN (SELECT value FROM json_each(?2)) AND EXISTS (
    SELECT 1 FROM json_each(terms) WHERE value IN (SELECT value FROM json_each(?1))
)
"""


class Column(NamedTuple):
    """The row ids of some people, each once, and a value for each."""

    people: NDArray[np.intp]
    values: NDArray[np.float64]


class _CachedColumn(NamedTuple):
    change: int
    """The store's change counter when the column was read."""
    column: Column


class ColumnCache:
    """Returns columns as of the store's latest change."""

    def __init__(self, store: ReadStore, half_life_days: float) -> None:
        self._store = store
        self._half_life_days = half_life_days
        self._cache: LRUCache[tuple[str, Hashable], _CachedColumn] = LRUCache(
            MAX_CACHED_ENTRIES, getsizeof=_cache_size
        )

    @property
    def size(self) -> int:
        """The length of an array that every person's row id can index."""
        return int(self._store.one("SELECT max(id) FROM people") or 0) + 1

    def __getitem__(self, term: str) -> Column:
        """Return the people who have a term of their own, with its value for each."""

        def read(people: list[int] | None) -> Column:
            if people is None:
                rows = self._store.all(TERM_OF_ALL, term)
            else:
                rows = self._store.all(TERM_OF_SOME, term, people)
            table = np.array(rows, np.float64).reshape(-1, 2)
            return Column(table[:, 0].astype(np.intp), table[:, 1].copy())

        return self._current(term, read, CHANGED_PEOPLE)

    def interest(self, page_terms: Collection[str], day: int) -> Column:
        """Return the readers of the pages that now have any of the terms, and their scores."""
        terms = sorted(page_terms)

        def read(people: list[int] | None) -> Column:
            if people is None:
                return self._sum_reads(self._store.all(READS_OF_ALL, terms))
            return self._sum_reads(self._store.all(READS_OF_SOME, terms, people))

        changes = f"{CHANGED_PEOPLE} UNION {READERS_OF_RETAGGED_PAGES}"
        people, log_scores = self._current(tuple(terms), read, changes)
        return Column(people, np.exp2(np.minimum(log_scores - day / self._half_life_days, 30)))

    def _sum_reads(self, rows: list[tuple[int, int, float]]) -> Column:
        """Sum each person's reads.

        The value is log2 of the score that they would have had on day 0, so that a cached column
        needs no update as the scores decay.
        """
        readers, days, weights = np.array(rows, np.float64).reshape(-1, 3).T
        half_lives = days / self._half_life_days
        latest = half_lives.max(initial=0)
        scores = np.bincount(readers.astype(np.intp), weights * np.exp2(half_lives - latest))
        people = np.flatnonzero(scores)
        return Column(people, np.log2(scores[people]) + latest)

    def _current(
        self, key: Hashable, read: Callable[[list[int] | None], Column], changes: str
    ) -> Column:
        """Return a cached column, after reading again the people whom `changes` selects."""
        generation, change = self._store.version
        cached = self._cache.get((generation, key))
        if cached and cached.change == change:
            return cached.column
        limit = min(MAX_CHANGED_PEOPLE, len(cached.column.people)) if cached else 0
        rows = self._store.all(f"{changes} LIMIT ?2", cached.change, limit) if cached else []
        if cached is None or len(rows) == limit:
            column = read(None)
        else:
            changed = [person for (person,) in rows]
            column = _replace(cached.column, changed, read(changed))
        self._cache[generation, key] = _CachedColumn(change, column)
        return column


def _replace(old: Column, changed: list[int], new: Column) -> Column:
    if not changed:
        return old
    unchanged = ~np.isin(old.people, changed, kind="table")
    return Column(
        np.concatenate([old.people[unchanged], new.people]),
        np.concatenate([old.values[unchanged], new.values]),
    )


def _cache_size(cached: _CachedColumn) -> int:
    return min(MAX_CACHED_ENTRIES, len(cached.column.people) + COLUMN_OVERHEAD_ENTRIES)
