"""Stores, for each saved segment, whom consumers take to be its members."""

from collections.abc import Sequence
from typing import NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from tagwell.audience.store import ReadStore


class Watch(NamedTuple):
    """A segment's members, with a bit for each row of `people`, as of a check on `day`."""

    conditions: bytes
    day: int
    announced: bytes
    """The members at the time when the segment was saved, with every event since applied."""
    exported: bytes
    """The members that an export had. A backfill or a sweep changes these, and not `announced`."""

    def has(self, row: int) -> bool:
        """Return whether any consumer may take a row of `people` for a member."""
        return has_bit(self.announced, row) or has_bit(self.exported, row)

    def with_members(self, is_member: dict[int, bool]) -> "Watch":
        """Return the watch once consumers have been told whether these rows are members."""
        size = max(8 * len(self.announced), 8 * len(self.exported), max(is_member, default=0) + 1)
        announced = unpack(self.announced, size)
        exported = unpack(self.exported, size)
        for mask in (announced, exported):
            mask[list(is_member)] = list(is_member.values())
        return self._replace(announced=pack(announced), exported=pack(exported))

    @staticmethod
    def of(conditions: Sequence[msgspec.Struct], day: int, members: NDArray[np.bool_]) -> "Watch":
        return Watch(msgspec.json.encode(conditions), day, pack(members), pack(members))


def pack(mask: NDArray[np.bool_]) -> bytes:
    return np.packbits(mask).tobytes()


def unpack(bits: bytes, size: int) -> NDArray[np.bool_]:
    """Return the first `size` bits as a mask. Those past the end are false."""
    mask = np.unpackbits(np.frombuffer(bits, np.uint8))[:size]
    return np.pad(mask, (0, size - len(mask))).astype(bool)


def has_bit(bits: bytes, row: int) -> bool:
    byte, bit = divmod(row, 8)
    return byte < len(bits) and bool(bits[byte] & (0x80 >> bit))


def load_watches(store: ReadStore) -> dict[str, Watch]:
    return {name: Watch(*watch) for name, *watch in store.all("SELECT * FROM watched")}


def save_watch(store: ReadStore, segment: str, watch: Watch) -> None:
    store.execute("REPLACE INTO watched VALUES (?, ?, ?, ?, ?)", segment, *watch)
