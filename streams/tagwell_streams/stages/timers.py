"""Keeps timers in a stage's state. They fall due in the order in which they were added."""

from datetime import datetime

import msgspec
from more_itertools import chunked

from tagwell_streams.stages.base import State
from tagwell_streams.stages.partitioning import every_partition

MAX_DUE = 5000
"""How many keys fall due in one batch. After a long stop, the rest follow in later batches."""
KEY_OWNERS = {"timers": every_partition}
"""Any partition may hold any timer, since one for a key that it lacks does nothing."""


class _QueueEnds(msgspec.Struct):
    first: int = 0
    next: int = 0


class _Timer(msgspec.Struct):
    due: datetime
    keys: list[str]


class Timers:
    """A named queue of keys, each with the time at which it falls due.

    It avoids range scans, because those slow down in RocksDB over a run of deleted keys.
    """

    def __init__(self, state: State, name: str) -> None:
        self._state = state
        self._key = f"timers/{name}"
        self._ends = state.get(self._key, _QueueEnds) or _QueueEnds()

    def add(self, due: datetime, keys: list[str]) -> None:
        for chunk in chunked(keys, MAX_DUE):
            self._state.put(f"{self._key}/{self._ends.next}", _Timer(due, chunk))
            self._ends.next += 1
            self._state.put(self._key, self._ends)

    def any_due(self, now: datetime) -> bool:
        return self._first_due(now) is not None

    def take_due(self, now: datetime, limit: int = MAX_DUE) -> list[str]:
        """Remove and return the first `limit` keys that are due."""
        keys: list[str] = []
        while len(keys) < limit:
            timer = self._first_due(now)
            if timer is None:
                break
            keys += timer.keys
            self._state.delete(f"{self._key}/{self._ends.first}")
            self._ends.first += 1
            self._state.put(self._key, self._ends)
        self.put_back(now, keys[limit:])
        return keys[:limit]

    def put_back(self, now: datetime, keys: list[str]) -> None:
        """Return keys that were taken to the front of the queue."""
        if keys:
            self._ends.first -= 1
            self._state.put(f"{self._key}/{self._ends.first}", _Timer(now, keys))
            self._state.put(self._key, self._ends)

    def _first_due(self, now: datetime) -> _Timer | None:
        timer = self._state.get(f"{self._key}/{self._ends.first}", _Timer)
        return timer if timer and timer.due <= now else None
