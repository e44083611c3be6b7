"""Slows a quiet consumer's requests to the broker, which are most of an idle worker's CPU time."""

import time
from typing import Any

QUIET_SECONDS = 10.0
BUSY_WAIT_SECONDS = 0.5
QUIET_WAIT_SECONDS = 5.0
"""A message still ends the wait at once. A seek or a new partition waits for the rest of it."""
BUSY_RECHECK_SECONDS = 0.2
HEARTBEATS_PER_SESSION = 5


def pace(consumer: Any, quiet_seconds: float) -> bool:
    """Set how long the broker may hold a fetch that finds nothing. Returns whether it is quiet."""
    is_quiet = quiet_seconds > QUIET_SECONDS
    wait = QUIET_WAIT_SECONDS if is_quiet else BUSY_WAIT_SECONDS
    # aiokafka takes both only as it starts, but reads them for each fetch.
    consumer._fetcher._fetch_max_wait_ms = round(1000 * wait)
    consumer._fetcher._fetcher_timeout = wait if is_quiet else BUSY_RECHECK_SECONDS
    return is_quiet


def until_next(interval: float) -> float:
    """Return the seconds until the clock's next multiple of `interval`.

    Waking up costs more than an idle loop's work, so loops that wait for this wake up together.
    """
    return interval - time.monotonic() % interval
