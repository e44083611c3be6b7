"""Reads `events.audience` back, so that a store knows what any console has announced."""

import asyncio
from collections.abc import Sequence
from datetime import datetime

import msgspec

from tagwell.audience.next_page_events import note_pushes
from tagwell.audience.segment_events import note_memberships
from tagwell.audience.store import ReadStore
from tagwell_streams.audience_events import STREAM, AudienceEvent
from tagwell_streams.log import Log, Message, batches
from tagwell_streams.topics import MIB

_decode_event = msgspec.json.Decoder(AudienceEvent).decode


async def follow_announced(store: ReadStore, log: Log, now: datetime) -> None:
    """Apply the events that the store has not read yet. Its own events change nothing."""
    positions = store.positions(STREAM)
    if sum(positions.values()) < (await log.backlog(STREAM)).written:
        async for batch in batches(log.read(STREAM, start=positions), 4 * MIB):
            await asyncio.to_thread(_apply, store, batch, now)


def _apply(store: ReadStore, messages: Sequence[Message], now: datetime) -> None:
    events = [_decode_event(message.value) for message in messages if message.value]
    ends = {message.origin.partition: message.origin.offset + 1 for message in messages}
    with store.transaction():
        note_memberships(store, events)
        note_pushes(store, events, now)
        rows = [(STREAM, *end) for end in ends.items()]
        store.execute_many("REPLACE INTO positions VALUES (?, ?, ?)", rows)
