"""Notices a hung or stopped worker: messages wait on a stream, and none of them is finished."""

import asyncio
import time
from collections.abc import Callable

import msgspec

from tagwell_streams.log import Backlog, Log
from tagwell_streams.topics import HANDLED

POLL_SECONDS = 5
STALL_SECONDS = 30


class Stall(msgspec.Struct, frozen=True):
    stream: str
    waiting: int
    seconds: int
    """How long it is since a worker finished a message of the stream."""


class StallWatch:
    """Remembers since when each stream's backlog has not been worked on."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._backlogs: dict[str, Backlog] = {}
        self._idle_since: dict[str, float] = {}

    async def watch(self, log: Log) -> None:
        """Observe the streams that workers consume, until cancelled."""
        while True:
            for stream in HANDLED:
                self.observe(stream, await log.backlog(stream))
            await asyncio.sleep(POLL_SECONDS)

    def observe(self, stream: str, backlog: Backlog) -> None:
        last = self._backlogs.get(stream, Backlog(0, 0))
        has_moved = backlog.written - backlog.waiting != last.written - last.waiting
        if has_moved or not last.waiting:
            self._idle_since[stream] = self._clock()
        self._backlogs[stream] = backlog

    def found(self) -> list[Stall]:
        """Return the streams that have stalled."""
        stalls = (
            Stall(stream, backlog.waiting, int(self._clock() - self._idle_since[stream]))
            for stream, backlog in self._backlogs.items()
        )
        return [stall for stall in stalls if stall.waiting and stall.seconds >= STALL_SECONDS]
