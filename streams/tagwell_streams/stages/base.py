"""Defines the interface of a stage, and the keyed state that it works on."""

from collections.abc import Callable, Sequence
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import Any, Protocol, TypeVar, cast, runtime_checkable

import msgspec

from tagwell_streams.log import Log, Output
from tagwell_streams.messages import Internal
from tagwell_streams.topics import MIB

FORMAT = 1
"""The version of the keys and values that the stages keep in state."""
BATCH_MESSAGES = 1000
MAX_BATCH_BYTES = 4 * MIB
"""How much a partition's batch may write. A small message can cause a large write, so a stage that
passes this leaves the rest of its work for a later batch."""
TICK_SECONDS = 1.0
T = TypeVar("T")
Changes = dict[bytes, bytes | None]
_decoder_of: Callable[[Any], msgspec.json.Decoder[Any]] = cache(msgspec.json.Decoder)


class Store(Protocol):
    """One partition's state as of the last finished batch."""

    def get(self, key: bytes) -> bytes | None: ...

    def keys(self, start: bytes, end: bytes, limit: int) -> list[bytes]:
        """Return the first `limit` keys from `start` up to but excluding `end`, in order."""


class State:
    """A store with one batch's changes laid over it. The runtime saves them all, or none."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self.changes: Changes = {}
        self.written_bytes = 0

    def get(self, key: str, kind: type[T]) -> T | None:
        """Return a key's value decoded as `kind`, or None if it has none."""
        raw = key.encode()
        value = self.changes[raw] if raw in self.changes else self._store.get(raw)
        return None if value is None else cast("T", _decoder_of(kind).decode(value))

    def put(self, key: str, value: object) -> None:
        encoded = msgspec.json.encode(value)
        self.changes[key.encode()] = encoded
        self.written_bytes += len(encoded)

    def delete(self, key: str) -> None:
        self.changes[key.encode()] = None

    def keys(self, prefix: str, after: str | None = None, limit: int = 2**31) -> list[str]:
        """Return the first `limit` keys that have this prefix and sort after `after`."""
        start = prefix.encode() if after is None else after.encode() + b"\0"
        end = prefix.encode() + b"\xff"
        changed = [key for key in self.changes if start <= key < end]
        found = {*self._store.keys(start, end, limit + len(changed)), *changed}
        present = sorted(key for key in found if self.changes.get(key, b"") is not None)
        return [key.decode() for key in present[:limit]]


class Stage(Protocol):
    """Turns a batch of messages and keyed state into state changes and outputs.

    As far as its state can tell, a stage sees each message of its input exactly once. The stage
    upstream may still have sent a message twice.
    """

    @property
    def input(self) -> str:
        """The name of the stream that the stage consumes."""

    @property
    def batch_bytes(self) -> int:
        """How much input is worth taking at once: outputs wait for the end of their batch."""

    async def process(
        self, messages: Sequence[Internal], state: State, now: datetime
    ) -> list[Output]:
        """Handle one partition's batch, change `state`, and return the outputs.

        It is also called with no messages once a tick, so that timers can run out.
        """


@runtime_checkable
class CachingStage(Stage, Protocol):
    """A stage that keeps a local copy of other streams, for all of its partitions to read."""

    @property
    def is_loading(self) -> bool:
        """Whether its batches wait for the copy to catch up."""

    async def follow(self, log: Log, folder: Path) -> None:
        """Keep the copy in a folder up to date. Start it before the stage's first batch."""
