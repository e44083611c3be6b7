"""Stores how far each destination has come in each stream, on a compacted stream of the log."""

import secrets
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Literal

import msgspec

from tagwell.destinations.settings import Destination
from tagwell_core.errors import check_format
from tagwell_core.hashing import digest
from tagwell_streams.log import Log, Output

STREAM = "internal.destinations"
FORMAT = 1
RECENT_WINDOWS = (100, 10_000, None)
"""A running role saves every position often, so the last few messages usually have them all."""
Offsets = dict[int, int]


class MissedEvents(msgspec.Struct, frozen=True):
    """Messages that the log removed before they were delivered."""

    stream: str
    cause: Literal["retention", "compaction", "reset"]
    at: datetime
    """When the role noticed."""
    partition: int | None = None
    start: int | None = None
    count: int | None = None
    """At most this many are missing. It is known only for `retention`."""

    def __str__(self) -> str:
        if self.cause == "retention":
            return (
                f"Retention removed up to {self.count:,} undelivered events of {self.stream} "
                f"(partition {self.partition}, from offset {self.start})."
            )
        if self.cause == "compaction":
            return f"Compaction may have removed undelivered deletes of {self.stream}."
        return (
            f"Partition {self.partition} of {self.stream} was deleted or restored, so it is "
            "delivered again from its start. What was still undelivered is gone."
        )


class Failure(msgspec.Struct, frozen=True):
    since: datetime
    error: str
    """The latest attempt's error. It holds no address, secret or response body."""
    event: str | None = None
    """The id of the event that waits, if events are sent one at a time."""


class Position(msgspec.Struct):
    """One destination's progress in one stream."""

    destination: str
    stream: str
    offsets: Offsets
    """The next offset to deliver in each partition."""
    caught_up_at: datetime
    """All that was published before this time has been delivered."""
    epoch: str = msgspec.field(default_factory=lambda: secrets.token_hex(8))
    """It changes whenever offsets may come to mean other messages."""
    active_at: datetime | None = None
    """When a running role last saved this."""
    delivered: int = 0
    withheld: int = 0
    delivered_at: datetime | None = None
    failure: Failure | None = None
    not_before: datetime | None = None
    """The end of a pause that the receiver asked for with `Retry-After`."""
    missed: list[MissedEvents] = []
    format: int = FORMAT

    @property
    def batch_id(self) -> str:
        """The id of the batch that starts here. Every process that gets here derives the same."""
        return digest(self.epoch, str(sorted(self.offsets.items())))

    def waiting(self, ends: Offsets) -> int:
        """Count the offsets from this position to `ends`."""
        return sum(max(0, end - self.offsets.get(part, 0)) for part, end in ends.items())

    def renew_epoch(self) -> None:
        self.epoch = secrets.token_hex(8)


Positions = dict[tuple[str, str], Position]
"""Positions by the destination's name and the stream."""


async def save(log: Log, position: Position) -> None:
    key = f"{position.destination}/{position.stream}"
    await log.append([Output(STREAM, key.encode(), msgspec.json.encode(position))])


async def load(log: Log, destinations: Sequence[Destination]) -> Positions:
    """Return the positions that the destinations have in their streams."""
    wanted = {f"{one.name}/{stream}".encode() for one in destinations for stream in one.streams}
    latest: dict[bytes | None, tuple[int, bytes]] = {}
    for last in RECENT_WINDOWS:
        if len(latest) == len(wanted):
            break
        async for message in log.read(STREAM, last=last):
            if message.key in wanted and message.value:
                # The last messages come in the order of their times, and clocks differ.
                saved = (message.origin.offset, message.value)
                latest[message.key] = max(saved, latest.get(message.key, saved))
    positions = {}
    for _, value in latest.values():
        check_format(msgspec.json.decode(value)["format"], FORMAT, "A destination's position")
        position = msgspec.json.decode(value, type=Position)
        positions[position.destination, position.stream] = position
    return positions


async def load_or_start(log: Log, destinations: Sequence[Destination]) -> Positions:
    """Return every position, after saving a first one for each stream that had none."""
    positions = await load(log, destinations)
    for destination in destinations:
        find_start = log.end_offsets if destination.start == "now" else log.first_offsets
        for stream in destination.streams:
            if (destination.name, stream) not in positions:
                offsets = await find_start(stream)
                position = Position(destination.name, stream, offsets, datetime.now(UTC))
                await save(log, position)
                positions[destination.name, stream] = position
    return positions
