"""Records and lists messages that Kafka removed before a worker had read them."""

import logging
from datetime import UTC, datetime
from typing import Literal, Self

import msgspec

from tagwell_core.errors import check_format
from tagwell_streams.log import Log, Output

logger = logging.getLogger(__name__)
STREAM = "internal.losses"
FORMAT = 1


class Loss(msgspec.Struct, frozen=True):
    """A range of one partition's messages that no worker read."""

    stream: str
    partition: int
    cause: Literal["retention", "reset"]
    """With `reset`, Kafka no longer had the workers' offset, as after a topic is deleted."""
    start: int
    """The first offset that no worker is known to have read."""
    count: int | None
    """At most this many messages are lost. After a reset it can't be known."""
    at: datetime
    """When a worker noticed."""
    format: int = FORMAT

    @classmethod
    def expired(cls, stream: str, partition: int, start: int, first: int) -> Self:
        """Describe a partition that should be read from `start`, but now begins at `first`."""
        return cls(stream, partition, "retention", start, first - start, datetime.now(UTC))

    @classmethod
    def reset(cls, stream: str, partition: int, start: int) -> Self:
        """Describe a partition whose committed offset, last seen at `start`, is gone."""
        return cls(stream, partition, "reset", start, None, datetime.now(UTC))

    def __str__(self) -> str:
        if self.cause == "retention":
            return (
                f"Retention removed up to {self.count:,} unread messages of {self.stream} "
                f"(partition {self.partition}, from offset {self.start}). Send them again."
            )
        return (
            f"Kafka lost the workers' offset in {self.stream} (partition {self.partition}, "
            f"offset {self.start}). If the topic was deleted, send again what was still unread."
        )


async def report(log: Log, loss: Loss) -> None:
    """Log and store a loss. Call it before moving past the gap: a repeat is listed once."""
    logger.error("%s", loss)
    key = f"{loss.stream}/{loss.partition}/{loss.cause}/{loss.start}"
    await log.append([Output(STREAM, key.encode(), msgspec.json.encode(loss))])


async def recent(log: Log) -> list[Loss]:
    """Return the losses that their stream still holds, the oldest first."""
    latest = {message.key: message.value async for message in log.read(STREAM)}
    losses = [msgspec.json.decode(value, type=Loss) for value in latest.values() if value]
    for loss in losses:
        check_format(loss.format, FORMAT, "A record of lost messages")
    return sorted(losses, key=lambda loss: loss.at)
