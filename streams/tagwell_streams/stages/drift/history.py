"""Keeps a series' latest observations in state: a ring of full blocks, and one that is filling."""

import asyncio
from collections.abc import Collection, Sequence
from datetime import datetime

import msgspec

from tagwell_streams.messages import Observation, Series
from tagwell_streams.stages.base import State

BLOCK_SIZE = 50
CORRECTIONS_BLOCK_SIZE = 20
KEPT_BLOCKS = 24
Block = list[Observation]


class SeriesHead(msgspec.Struct, omit_defaults=True):
    """The counters of one series."""

    blocks: int = 0
    """How many blocks have ever been full."""
    pieces: int = 0
    filled: int = 0
    settled: int = 0
    """The blocks before this are from before a change that has been reported."""
    closed_at: datetime | None = None
    pooled_at: datetime | None = None
    sites: set[str] = set()
    """For a pool, the sites in the block that is filling."""


class SeriesHistory:
    """Reads and extends one series. The caller calls `save` when it is done."""

    def __init__(self, state: State, series: Series) -> None:
        self._state = state
        self._key = f"series/{msgspec.json.encode(series).decode()}"
        self._size = CORRECTIONS_BLOCK_SIZE if series.corrections else BLOCK_SIZE
        self.head = state.get(self._key, SeriesHead) or SeriesHead()

    @property
    def free_slots(self) -> int:
        return self._size - self.head.filled

    def add(self, observations: Sequence[Observation], now: datetime) -> bool:
        """Add at most `free_slots` observations, and return whether they filled a block.

        Each piece of a block has a key of its own, or every record would rewrite its whole block.
        """
        head = self.head
        state = self._state
        if len(observations) < self.free_slots:
            state.put(f"{self._key}/piece/{head.pieces}", observations)
            head.pieces += 1
            head.filled += len(observations)
            return False
        pieces = [f"{self._key}/piece/{number}" for number in range(head.pieces)]
        block = [observation for piece in pieces for observation in state.get(piece, Block) or ()]
        state.put(f"{self._key}/{head.blocks % KEPT_BLOCKS}", [*block, *observations])
        for piece in pieces:
            state.delete(piece)
        head.blocks += 1
        head.pieces = 0
        head.filled = 0
        head.closed_at = now
        return True

    def blocks(self) -> list[Block]:
        """Return the full blocks, the oldest first.

        A record counts only once, or a live blog would speak for its whole site.
        """
        numbers = range(max(0, self.head.blocks - KEPT_BLOCKS), self.head.blocks)
        blocks = [
            self._state.get(f"{self._key}/{number % KEPT_BLOCKS}", Block) or []
            for number in numbers
        ]
        latest = {observation.key: observation for block in blocks for observation in block}
        return [
            [observation for observation in block if latest[observation.key] is observation]
            for block in blocks
        ]

    def save(self) -> None:
        self._state.put(self._key, self.head)


async def remove_observations(state: State, records: Collection[str]) -> None:
    """Remove these records from every series. A key may itself be an e-mail address."""
    for key in state.keys("series/"):
        # A series' own key ends with its JSON array, and those of its blocks with a number.
        if key[-1].isdigit():
            block = state.get(key, Block) or []
            kept = [observation for observation in block if observation.key not in records]
            if len(kept) < len(block):
                state.put(key, kept)
            await asyncio.sleep(0)
