"""Lists the destinations and their state, for `tagwell status` and the console."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import Literal

import msgspec

from tagwell.destinations import positions
from tagwell.destinations.positions import Failure, MissedEvents, Position
from tagwell.destinations.settings import Destination
from tagwell_streams.log import Log

MAX_SILENCE = timedelta(minutes=2)
"""A running role saves each position several times within this."""
State = Literal["ok", "failing", "stopped", "not started"]


class DestinationState(msgspec.Struct, frozen=True):
    """How one stream's delivery to one destination stands. It holds no address or secret."""

    name: str
    kind: str
    stream: str
    state: State
    waiting: int = 0
    """On Kafka, transaction markers count too."""
    delivered: int = 0
    withheld: int = 0
    """Events that were skipped, or whose person was forgotten or withdrew consent meanwhile."""
    delivered_at: datetime | None = None
    failure: Failure | None = None
    missed: list[MissedEvents] = []
    """What the log removed before delivery, as noticed in the last 30 days."""


async def list_destinations(
    log: Log, destinations: Sequence[Destination]
) -> list[DestinationState]:
    """Return the state of each stream of each destination. Any process may call this."""
    stored = await positions.load(log, destinations)
    states = []
    for destination in destinations:
        for stream in destination.streams:
            names = destination.name, destination.kind, stream
            position = stored.get((destination.name, stream))
            if position is None:
                states.append(DestinationState(*names, state="not started"))
                continue
            state = DestinationState(
                *names,
                state=_state(position),
                waiting=position.waiting(await log.end_offsets(stream)),
                delivered=position.delivered,
                withheld=position.withheld,
                delivered_at=position.delivered_at,
                failure=position.failure,
                missed=position.missed,
            )
            states.append(state)
    return states


def _state(position: Position) -> State:
    if position.active_at is None:
        return "not started"
    if datetime.now(UTC) - position.active_at > MAX_SILENCE:
        return "stopped"
    return "failing" if position.failure else "ok"
