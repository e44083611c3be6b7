"""State keys that fall due in the order in which they were added."""

from datetime import datetime

import msgspec

from tagwell_streams.stages.base import State

MAX_DUE = 5000
"""Keys in one batch. After a long stop, the rest follow in later batches."""


class _Ends(msgspec.Struct):
    first: int = 0
    next: int = 0


class _Timer(msgspec.Struct):
    due: datetime
    keys: list[str]


class Timers:
    """A queue, not a range scan: RocksDB scans slow down over a run of deleted keys."""

    def __init__(self, state: State, name: str) -> None:
        self._state = state
        self._key = f"timers/{name}"
        self._ends = state.get(self._key, _Ends) or _Ends()

    def add(self, due: datetime, keys: list[str]) -> None:
        if keys:
            self._state.put(f"{self._key}/{self._ends.next}", _Timer(due, keys))
            self._ends.next += 1
            self._state.put(self._key, self._ends)

    def take_due(self, now: datetime) -> list[str]:
        keys: list[str] = []
        while len(keys) < MAX_DUE:
            timer = self._state.get(f"{self._key}/{self._ends.first}", _Timer)
            if timer is None or timer.due > now:
                break
            keys += timer.keys
            self._state.delete(f"{self._key}/{self._ends.first}")
            self._ends.first += 1
            self._state.put(self._key, self._ends)
        return keys
