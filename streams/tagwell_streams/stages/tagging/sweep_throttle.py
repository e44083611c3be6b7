"""How much a sweep may do at a time, so that a live record never waits long behind it."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

SLICE_SECONDS = 0.02
LARGEST_SLICE = 64
PATIENCE_SECONDS = 1.0
"""A sweep gets a slice this often even if live records never let up."""


class SweepThrottle:
    """Shared by a worker's partitions of one stage, whose batches are saved together."""

    def __init__(self) -> None:
        self._records = 1.0
        self._live = 0
        self._last_slice = 0.0

    @contextmanager
    def live(self) -> Iterator[None]:
        self._live += 1
        try:
            yield
        finally:
            self._live -= 1

    def allowance(self, with_live: bool) -> int:
        """In records. `with_live` says whether this partition's batch had live ones."""
        starved = time.monotonic() - self._last_slice > PATIENCE_SECONDS
        return round(self._records) if starved or not (with_live or self._live) else 0

    def took(self, records: int, seconds: float) -> None:
        self._last_slice = time.monotonic()
        if records:
            fitting = records * SLICE_SECONDS / max(seconds, 1e-4)
            self._records = min(max(1, 0.8 * self._records + 0.2 * fitting), LARGEST_SLICE)
