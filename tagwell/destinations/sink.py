"""The interface of what a destination writes to."""

from collections.abc import Sequence
from typing import Protocol

import msgspec

from tagwell.destinations.positions import Offsets
from tagwell_core.errors import TagwellError
from tagwell_core.hashing import digest
from tagwell_streams.log import Message


class DeliveryError(TagwellError):
    """An attempt failed. The message is shown to operators, so it holds nothing secret."""

    def __init__(self, message: str, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class Sink(Protocol):
    one_at_a_time: bool
    """Whether each message is sent, and its position saved, on its own."""
    max_batch_bytes: int
    flush_seconds: float
    """The minimum time between two batches, unless there is a backlog."""

    async def claim(self, stream: str, batch_id: str, ends: Offsets) -> Offsets:
        """Return where a batch ends: at `ends`, unless an earlier attempt settled on others."""

    async def send(self, stream: str, batch_id: str, messages: Sequence[Message]) -> None:
        """Deliver the messages, or raise a DeliveryError."""

    async def close(self) -> None:
        """Release any connections."""


class _Identified(msgspec.Struct):
    id: str


def message_id(message: Message) -> str:
    """Return an event's id, or for a tombstone one that is the same on every attempt."""
    if message.value is None:
        return digest(str(message.origin), message.key or b"", message.hash())
    return msgspec.json.decode(message.value, type=_Identified).id
