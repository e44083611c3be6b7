"""A series' latest observations in state: a ring of full blocks, and the one that is filling."""

from collections.abc import Sequence
from datetime import datetime

import msgspec

from tagwell_streams.messages import Observation, Series
from tagwell_streams.stages.base import State

BLOCK = 50
CORRECTIONS_BLOCK = 20
KEPT_BLOCKS = 24
Block = list[Observation]


class Ends(msgspec.Struct, omit_defaults=True):
    blocks: int = 0
    """How many have ever been full."""
    pieces: int = 0
    filled: int = 0
    settled: int = 0
    """The blocks before this are from before a change that has been reported."""
    closed_at: datetime | None = None
    pooled_at: datetime | None = None
    sites: set[str] = set()
    """Of a pool: those in the block that is filling."""


class SeriesHistory:
    def __init__(self, state: State, series: Series) -> None:
        self._state = state
        self._key = f"series/{msgspec.json.encode(series).decode()}"
        self._size = CORRECTIONS_BLOCK if series.corrections else BLOCK
        self.ends = state.get(self._key, Ends) or Ends()

    @property
    def room(self) -> int:
        return self._size - self.ends.filled

    def add(self, seen: Sequence[Observation], now: datetime) -> bool:
        """At most `room`. Says whether that fills a block.

        Each piece has a key of its own, or every record would rewrite its whole block.
        """
        ends, state = self.ends, self._state
        if len(seen) < self.room:
            state.put(f"{self._key}/piece/{ends.pieces}", seen)
            ends.pieces, ends.filled = ends.pieces + 1, ends.filled + len(seen)
            return False
        pieces = [f"{self._key}/piece/{number}" for number in range(ends.pieces)]
        block = [x for piece in pieces for x in state.get(piece, Block) or ()]
        state.put(f"{self._key}/{ends.blocks % KEPT_BLOCKS}", [*block, *seen])
        for piece in pieces:
            state.delete(piece)
        ends.blocks, ends.pieces, ends.filled, ends.closed_at = ends.blocks + 1, 0, 0, now
        return True

    def blocks(self) -> list[Block]:
        """The oldest first. A record counts once, or a live blog would speak for its whole site."""
        numbers = range(max(0, self.ends.blocks - KEPT_BLOCKS), self.ends.blocks)
        blocks = [self._state.get(f"{self._key}/{x % KEPT_BLOCKS}", Block) or [] for x in numbers]
        latest = {x.key: x for block in blocks for x in block}
        return [[x for x in block if latest[x.key] is x] for block in blocks]

    def save(self) -> None:
        self._state.put(self._key, self.ends)
