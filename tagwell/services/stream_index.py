"""Reads a stream a little at a time, for an index that is kept in memory."""

import asyncio
import time

from tagwell_streams.log import Log, Message

REBUILD_SECONDS = 3600
"""How often an index is built again, so that it drops the messages that have expired."""


class StreamIndex:
    """The base of an index of some streams. It is given each of their messages once."""

    streams: tuple[str, ...]

    def __init__(self) -> None:
        self._lock = asyncio.Lock()
        self._start_over()

    def clear(self) -> None:
        """Empty the index."""
        raise NotImplementedError

    def add(self, stream: str, message: Message) -> None:
        """Apply a stream's next message."""
        raise NotImplementedError

    async def catch_up(self, log: Log) -> None:
        """Apply the messages that have arrived since the last call."""
        async with self._lock:
            if time.monotonic() - self._built > REBUILD_SECONDS:
                self._start_over()
            for stream, positions in self._positions.items():
                written = (await log.backlog(stream)).written
                if written == self._written.get(stream, 0):
                    continue
                async for message in log.read(stream, start=dict(positions)):
                    self.add(stream, message)
                    positions[message.origin.partition] = message.origin.offset + 1
                self._written[stream] = written

    def _start_over(self) -> None:
        self._built = time.monotonic()
        self._written: dict[str, int] = {}
        self._positions: dict[str, dict[int, int]] = {stream: {} for stream in self.streams}
        self.clear()
