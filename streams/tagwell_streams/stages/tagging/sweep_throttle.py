"""Sizes the slices of a re-inference sweep, so that a live record never waits long behind one."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from tagwell_streams.stages.base import MAX_BATCH_BYTES

MAX_PAUSE_SECONDS = 1.0
"""A sweep gets a slice this often even if live records never stop coming."""
QUIET_SECONDS = 5.0
"""After this long with no live record, a sweep on a CPU takes large slices too."""


@dataclass(frozen=True)
class SliceLimits:
    target_seconds: float
    max_records: int
    max_scanned: int
    """How many records may be read in the search for stale ones."""
    max_bytes: int | None = None
    """The total size of the records, each of which is published again."""


SMALL_SLICE = SliceLimits(target_seconds=0.02, max_records=64, max_scanned=200)
LARGE_SLICE = SliceLimits(
    target_seconds=0.25, max_records=1000, max_scanned=2000, max_bytes=MAX_BATCH_BYTES // 2
)
"""Fills the forward passes, and spreads the cost of saving a batch, while no live record waits."""


@dataclass(frozen=True)
class SlicePlan:
    records: int
    limits: SliceLimits


class SweepThrottle:
    """Decides when a sweep may run, and learns how many records fit into a slice.

    A worker's partitions of one stage share a throttle, because their batches are saved together.
    """

    def __init__(self) -> None:
        self._estimates = {SMALL_SLICE: 1.0, LARGE_SLICE: 1.0}
        """Moving averages of how many records fit into each kind of slice."""
        self._live_batches = 0
        self._last_slice_at = 0.0
        self._last_live_at = time.monotonic()

    @contextmanager
    def live(self) -> Iterator[None]:
        """Hold back the sweep while a partition handles live records."""
        self._live_batches += 1
        try:
            yield
        finally:
            self._live_batches -= 1
            self._last_live_at = time.monotonic()

    def next_slice(self, *, batch_had_live: bool, on_gpu: bool) -> SlicePlan | None:
        """Return the size of the next slice, or None if the sweep must give way to live records."""
        busy = batch_had_live or self._live_batches > 0
        starved = time.monotonic() - self._last_slice_at > MAX_PAUSE_SECONDS
        if busy and not starved:
            return None
        is_quiet = time.monotonic() - self._last_live_at > QUIET_SECONDS
        limits = LARGE_SLICE if (on_gpu or is_quiet) and not busy else SMALL_SLICE
        return SlicePlan(round(self._estimates[limits]), limits)

    def record(self, plan: SlicePlan, records: int, seconds: float) -> None:
        """Update the estimate with how many records a slice held, and how long it took."""
        self._last_slice_at = time.monotonic()
        if records:
            limits = plan.limits
            fitting = records * limits.target_seconds / max(seconds, 1e-4)
            estimate = 0.8 * self._estimates[limits] + 0.2 * fitting
            self._estimates[limits] = min(max(1, estimate), limits.max_records)
