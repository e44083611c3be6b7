"""Messages as bytes, and the log that holds them on either runtime."""

import enum
from collections.abc import AsyncIterator, Mapping, Sequence
from datetime import datetime
from typing import Protocol

import msgspec

from tagwell_core.hashing import digest


class Origin(msgspec.Struct, frozen=True, order=True):
    topic: str
    partition: int
    offset: int

    def __str__(self) -> str:
        return f"{self.topic}/{self.partition}/{self.offset}"


class Message(msgspec.Struct, frozen=True):
    origin: Origin
    time: datetime
    key: bytes | None
    value: bytes | None
    """None is a tombstone."""

    def hash(self) -> str:
        """Tells apart two messages with one origin, which a re-created topic gives out again."""
        return digest(round(self.time.timestamp() * 1000), self.value or b"")[:12]


class Route(enum.Enum):
    BY_KEY = "key"
    SAME_PARTITION = "same"
    EVERY_PARTITION = "every"


class Output(msgspec.Struct, frozen=True, array_like=True):
    stream: str
    key: bytes | None
    value: bytes | None
    route: Route = Route.BY_KEY
    time: datetime | None = None
    """The message's time, if it is not now."""


class Backlog(msgspec.Struct, frozen=True):
    written: int
    """The stream's end offsets, summed. On Kafka, transaction markers take offsets too."""
    waiting: int
    """How many messages Tagwell has yet to handle."""


class Log(Protocol):
    async def append(self, outputs: Sequence[Output]) -> None:
        """Return once every output is durable."""

    def read(
        self,
        stream: str,
        *,
        last: int | None = None,
        follow: bool = False,
        start: Mapping[int, int] | None = None,
    ) -> AsyncIterator[Message]:
        """What the stream holds now, or its `last` messages, then new ones if `follow`.

        `start` is the first offset to read of each partition.
        """

    async def handled(self, stream: str) -> None:
        """Return once the workers have finished all that the stream holds now."""

    async def name(self) -> str:
        """Differs between two logs in which an offset may mean different messages."""

    async def backlog(self, stream: str) -> Backlog: ...


async def batches(messages: AsyncIterator[Message], size: int) -> AsyncIterator[list[Message]]:
    """Of about this many bytes. The last one may be empty."""
    batch: list[Message] = []
    filled = 0
    async for message in messages:
        batch.append(message)
        if (filled := filled + len(message.value or b"") + 100) >= size:
            yield batch
            batch, filled = [], 0
    yield batch
