"""Caches, for each term, the profiles that have it, as arrays that queries filter quickly."""

from typing import NamedTuple

import numpy as np
from cachetools import LRUCache
from numpy.typing import NDArray

from tagwell.audience.store import ReadStore

MAX_CACHED_ENTRIES = 8_000_000
COLUMN_OVERHEAD_ENTRIES = 100
MAX_CHANGED_PROFILES = 50_000
"""With more changes than this, reading a column again is quicker than updating it."""


class Column(NamedTuple):
    """The row ids of the profiles that have a term, and the term's value for each."""

    profiles: NDArray[np.intp]
    values: NDArray[np.float64]


class _CachedColumn(NamedTuple):
    change: int
    """The store's change counter when the column was read."""
    column: Column


class ColumnCache:
    """Maps a term to its column, as of the store's latest change."""

    def __init__(self, store: ReadStore) -> None:
        self._store = store
        self._cache: LRUCache[tuple[str, str], _CachedColumn] = LRUCache(
            MAX_CACHED_ENTRIES, getsizeof=_cache_size
        )

    @property
    def size(self) -> int:
        """The length of an array that every profile's row id can index."""
        return int(self._store.one("SELECT max(id) FROM profiles") or 0) + 1

    def __getitem__(self, term: str) -> Column:
        generation, change = self._store.version
        cached = self._cache.get((generation, term))
        if cached and cached.change == change:
            return cached.column
        column = self._update(term, cached) if cached else None
        if column is None:
            rows = self._store.all("SELECT profile, value FROM terms WHERE term=?", term)
            column = _to_column(rows)
        self._cache[generation, term] = _CachedColumn(change, column)
        return column

    def _update(self, term: str, cached: _CachedColumn) -> Column | None:
        """Apply the store's later changes to a column. Returns None if there are too many."""
        rows = self._store.all(
            "SELECT id, value FROM profiles LEFT JOIN terms ON term=? AND profile=id "
            "WHERE change > ? LIMIT ?",
            term,
            cached.change,
            MAX_CHANGED_PROFILES,
        )
        if len(rows) == MAX_CHANGED_PROFILES:
            return None
        old = cached.column
        changed = _to_column(rows)
        unchanged = ~np.isin(old.profiles, changed.profiles, kind="table")
        has_term = ~np.isnan(changed.values)
        return Column(
            np.concatenate([old.profiles[unchanged], changed.profiles[has_term]]),
            np.concatenate([old.values[unchanged], changed.values[has_term]]),
        )


def _cache_size(cached: _CachedColumn) -> int:
    return min(MAX_CACHED_ENTRIES, len(cached.column.profiles) + COLUMN_OVERHEAD_ENTRIES)


def _to_column(rows: list[tuple[int, float | None]]) -> Column:
    table = np.array(rows, np.float64).reshape(-1, 2)
    return Column(table[:, 0].astype(np.intp), table[:, 1].copy())
