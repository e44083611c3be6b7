"""The ways in which the model server fails, and how a text that kills it is isolated."""

import asyncio
import logging
import random
import time
from collections.abc import Awaitable, Callable

from tagwell_models.results import Failure, Result

log = logging.getLogger(__name__)

CRASHES_TO_BLAME = 5
MIN_CONTROL_SECONDS = 3.0
MAX_BACKOFF_SECONDS = 60.0
CONTROL_RATIO = 10
"""A crash counts only if it came this many times sooner than the shortest control period."""
PROBE_SECONDS = 0.5


class Outage(Exception):
    """The server is down, full or faulty: the same request may succeed later."""


class ServerBusy(Outage):
    """The server is alive, and its queue is full."""


class Disconnected(Outage):
    """The server took the request and went away without an answer."""


async def isolate(text: str, infer: Callable[[str], Awaitable[Result]]) -> Result:
    """Return the text's result, or a Failure if it is shown to kill the server.

    `infer` makes one attempt. Before each trial the model must answer harmless texts for a control
    period of random length. A crash with another cause, such as a kill or another worker's text,
    then falls within the trial with a probability of at most 1 / CONTROL_RATIO.
    """
    control_seconds = MIN_CONTROL_SECONDS
    crashes = 0
    while crashes < CRASHES_TO_BLAME:
        while not await _probe(infer):  # noqa: ASYNC110
            await asyncio.sleep(PROBE_SECONDS)
        if not await _stays_up(infer, random.uniform(control_seconds, 2 * control_seconds)):
            # Something else kills it. Of several texts that do, one gets its trials first.
            control_seconds = max(control_seconds, min(2 * control_seconds, MAX_BACKOFF_SECONDS))
            continue
        started = time.monotonic()
        try:
            return await infer(text)
        except Disconnected:
            needed = CONTROL_RATIO * (time.monotonic() - started)
            if needed <= control_seconds:
                crashes += 1
            else:
                control_seconds = 1.5 * needed
        except Outage:
            continue
    log.error("A text of %d characters kills the model server. It is set aside.", len(text))
    return Failure(f"The model server crashed on this text alone, {crashes} times.")


async def _stays_up(infer: Callable[[str], Awaitable[Result]], seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while (remaining := deadline - time.monotonic()) > 0:
        await asyncio.sleep(min(remaining, PROBE_SECONDS))
        if not await _probe(infer):
            return False
    return True


async def _probe(infer: Callable[[str], Awaitable[Result]]) -> bool:
    """Return whether the server survives a harmless text."""
    try:
        # The number keeps a cache from answering in place of the model.
        await infer(f"Acme opened shop number {random.randrange(10**6)} in Lisbon.")
    except Outage as outage:
        return isinstance(outage, ServerBusy)
    return True
