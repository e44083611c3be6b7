"""Defines raw messages, and the interface of the log that holds them on either runtime."""

import enum
from collections.abc import AsyncGenerator, AsyncIterator, Mapping, Sequence
from datetime import datetime
from typing import Protocol

import msgspec

from tagwell_core.hashing import digest

MESSAGE_OVERHEAD_BYTES = 100


class Origin(msgspec.Struct, frozen=True, order=True):
    # The position of a message in its topic. A docstring would change the dead letters' schema.
    topic: str
    partition: int
    offset: int

    def __str__(self) -> str:
        return f"{self.topic}/{self.partition}/{self.offset}"


class Message(msgspec.Struct, frozen=True):
    """A message as it is read from a stream."""

    origin: Origin
    time: datetime
    key: bytes | None
    value: bytes | None
    """A value of None is a tombstone."""

    def hash(self) -> str:
        """Hash the time and value, to tell apart two messages that have one origin.

        A topic that is deleted and created again gives out the same offsets.
        """
        return digest(round(self.time.timestamp() * 1000), self.value or b"")[:12]


class Route(enum.Enum):
    """Says which partitions of its stream an output goes to."""

    BY_KEY = "key"
    SAME_PARTITION = "same"
    EVERY_PARTITION = "every"


class Output(msgspec.Struct, frozen=True, array_like=True):
    """A message that is to be written to a stream."""

    stream: str
    key: bytes | None
    value: bytes | None
    route: Route = Route.BY_KEY
    time: datetime | None = None
    """The message's time, if it is not now."""


class Backlog(msgspec.Struct, frozen=True):
    """How much a stream has been sent, and how much of it still waits."""

    written: int
    """The stream's end offsets, summed. On Kafka, transaction markers take offsets too."""
    waiting: int
    """How many messages Tagwell has yet to handle."""


class Log(Protocol):
    """Reads and writes streams. Kafka and the embedded database both implement it."""

    async def append(self, outputs: Sequence[Output]) -> None:
        """Write the outputs, and return once all of them are durable."""

    def read(
        self,
        stream: str,
        *,
        last: int | None = None,
        follow: bool = False,
        start: Mapping[int, int] | None = None,
    ) -> AsyncIterator[Message]:
        """Yield the messages that the stream holds now, and then new ones if `follow` is set.

        `last` limits the first part to that many of the latest messages. `start` gives the first
        offset to read in each partition.
        """

    def read_committed(
        self, stream: str, starts: Mapping[int, int], ends: Mapping[int, int]
    ) -> AsyncGenerator[Message]:
        """Yield each partition's messages from `starts` up to `ends`, but none that was aborted."""

    async def first_offsets(self, stream: str) -> dict[int, int]:
        """Return the offset in each partition before which retention has removed everything."""

    async def end_offsets(self, stream: str) -> dict[int, int]:
        """Return the offset that the next message of each partition will have."""

    async def handled(self, stream: str) -> None:
        """Return once the workers have finished all that the stream holds now."""

    async def name(self) -> str:
        """Return a name that differs between any two logs whose offsets are unrelated."""

    async def backlog(self, stream: str) -> Backlog:
        """Count the stream's messages, and those that no worker has finished."""


async def batches(messages: AsyncIterator[Message], size: int) -> AsyncIterator[list[Message]]:
    """Group messages into batches of about `size` bytes. The last batch may be empty."""
    batch: list[Message] = []
    filled = 0
    async for message in messages:
        batch.append(message)
        filled += len(message.value or b"") + MESSAGE_OVERHEAD_BYTES
        if filled >= size:
            yield batch
            batch = []
            filled = 0
    yield batch
