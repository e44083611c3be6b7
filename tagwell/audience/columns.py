"""The profiles that have a term, as arrays that are kept between questions."""

from typing import NamedTuple

import numpy as np
from cachetools import LRUCache
from numpy.typing import NDArray

from tagwell.audience.store import ReadStore

CACHED_ENTRIES = 8_000_000
MAX_CHANGED = 50_000
"""Past it, reading a column again is quicker than mending it."""


class Column(NamedTuple):
    profiles: NDArray[np.intp]
    values: NDArray[np.float64]


class Columns:
    def __init__(self, store: ReadStore) -> None:
        self._store = store
        self._cache: LRUCache[tuple[str, str], tuple[int, Column]] = LRUCache(
            CACHED_ENTRIES, lambda kept: min(CACHED_ENTRIES, len(kept[1].profiles) + 100)
        )

    @property
    def size(self) -> int:
        """More than any profile's row."""
        return int(self._store.one("SELECT max(id) FROM profiles") or 0) + 1

    def __getitem__(self, term: str) -> Column:
        generation, change = self._store.version
        since, column = self._cache.get((generation, term), (None, None))
        if column is None or since != change:
            column = (column and self._mend(term, column, since)) or _column(
                self._store.all("SELECT profile, value FROM terms WHERE term=?", term)
            )
            self._cache[generation, term] = change, column
        return column

    def _mend(self, term: str, column: Column, since: int | None) -> Column | None:
        changed = self._store.all(
            "SELECT id, value FROM profiles LEFT JOIN terms ON term=? AND profile=id "
            "WHERE change > ? LIMIT ?",
            term,
            since,
            MAX_CHANGED,
        )
        if len(changed) == MAX_CHANGED:
            return None
        rows, values = _column(changed)
        kept, has = ~np.isin(column.profiles, rows, kind="table"), ~np.isnan(values)
        return Column(
            np.concatenate([column.profiles[kept], rows[has]]),
            np.concatenate([column.values[kept], values[has]]),
        )


def _column(rows: list[tuple[int, float | None]]) -> Column:
    table = np.array(rows, np.float64).reshape(-1, 2)
    return Column(table[:, 0].astype(np.intp), table[:, 1].copy())
