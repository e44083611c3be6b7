"""Keeps a lasting copy of intake's committed offsets.

Kafka drops a group's offsets with their topic, and by default after a week with no worker. The
copy is what shows that this is not a first start. It serves only to report losses, and no
consumer seeks to it.
"""

import math
import time
from collections.abc import Mapping

import msgspec

from tagwell_core.errors import check_format
from tagwell_streams.log import Log, Output

STREAM = "internal.positions"
FORMAT = 1
SAVE_SECONDS = 10


class OffsetCheckpoints:
    """Saves and loads the copy of one stream's offsets."""

    def __init__(self, log: Log, stream: str) -> None:
        self._log = log
        self._prefix = f"{stream}/"
        self._saved: dict[int, int] = {}
        self._saved_at = -math.inf

    async def save(self, offsets: Mapping[int, int]) -> None:
        """Store the committed offsets that changed, unless some were stored a moment ago."""
        changed = {
            partition: offset
            for partition, offset in offsets.items()
            if self._saved.get(partition) != offset
        }
        has_new_partition = not changed.keys() <= self._saved.keys()
        if has_new_partition or (changed and time.monotonic() - self._saved_at >= SAVE_SECONDS):
            await self._log.append(
                [self._output(partition, offset) for partition, offset in changed.items()]
            )
            self._saved |= changed
            self._saved_at = time.monotonic()

    async def load(self) -> dict[int, int]:
        """Return the last stored offset of each partition."""
        offsets = {}
        async for message in self._log.read(STREAM):
            key = (message.key or b"").decode()
            if key.startswith(self._prefix):
                version, offset = msgspec.json.decode(message.value or b"", type=tuple[int, int])
                check_format(version, FORMAT, "A stored offset of intake")
                offsets[int(key.removeprefix(self._prefix))] = offset
        return offsets

    def _output(self, partition: int, offset: int) -> Output:
        key = f"{self._prefix}{partition}"
        return Output(STREAM, key.encode(), msgspec.json.encode((FORMAT, offset)))
