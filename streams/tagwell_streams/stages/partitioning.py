"""Lets a stage say how its state is split when it moves from one partition to several."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

KeyOwner = Callable[[str, bytes], str | None]
"""Takes the part of a state key after its first slash, and the value.

It returns the message key in whose partition the entry belongs, or None for every partition.
"""


def by_record(rest: str, _value: bytes) -> str:
    """Place a key of the form `KIND/RECORD` with the messages of its record."""
    return rest


def every_partition(_rest: str, _value: bytes) -> None:
    """Copy a key to every partition."""


@dataclass(frozen=True)
class Partitioner:
    count: int
    partition_of: Callable[[bytes], int]
    """Returns the partition that a message with this key goes to."""


class PlacedEntry(NamedTuple):
    partition: int
    key: bytes
    value: bytes


class StateLayout:
    """Lists each kind of key in a stage's state, with the rule that partitions it."""

    def __init__(self, owners: Mapping[str, KeyOwner]) -> None:
        """`owners` is keyed by the part of a state key before its first slash."""
        self._owners = owners

    def split(
        self, entries: Iterable[tuple[bytes, bytes]], partitioner: Partitioner
    ) -> Iterator[PlacedEntry]:
        """Yield each entry once for every partition that must have it."""
        for key, value in entries:
            kind, _, rest = key.decode().partition("/")
            owner = self._owners[kind](rest, value)
            if owner is None:
                for partition in range(partitioner.count):
                    yield PlacedEntry(partition, key, value)
            else:
                yield PlacedEntry(partitioner.partition_of(owner.encode()), key, value)

    def is_record(self, _key: bytes) -> bool:
        """Return whether a key counts as one of the user's records."""
        return False
