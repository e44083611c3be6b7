"""Keeps a batch's outputs in its state until they are published.

A consumer that reads uncommitted sees the outputs of an aborted transaction too. If their batch
were computed again, by another model or with other messages, one id could get two contents. So a
batch is two transactions:

    1. its changes, its outputs as journal/0 .. journal/n-1, and the mark: n and the next offset
    2. its outputs, the mark with n = 0, and a tombstone for each part

Without the first, a batch has changed and published nothing, and is computed again. With it, the
batch is never computed again: the partition's next owner makes the second from the journal.
"""

from dataclasses import dataclass

import msgspec
from cramjam import zstd

from tagwell_core.errors import check_format
from tagwell_streams.log import Output
from tagwell_streams.stages.base import Changes, Store

FORMAT = 2
"""The version of a stage's state on Kafka. Format 1 has the same keys and values, written without
transactions, and a worker that knows only that must refuse this one."""
MARK = b"journal"
PART_BYTES = 512 * 1024
MAX_PARTS = 2**31


class Mark(msgspec.Struct, frozen=True):
    """Says where a partition's input goes on, and whether its last batch is still open."""

    format: int
    next_offset: int
    parts: int
    """Zero once the batch's outputs are published."""


@dataclass(frozen=True)
class Entry:
    """What one partition's batch writes, in its two transactions."""

    opening: Changes
    """What the first transaction writes to the changelog."""
    outputs: list[Output]
    closing: Changes
    """What the second transaction writes to the changelog, beside the outputs."""


def read_mark(store: Store) -> Mark:
    """Return a partition's mark, or raise if its state has an unknown format."""
    value = store.get(MARK)
    if value is None:
        return Mark(FORMAT, 0, 0)
    version = msgspec.json.decode(value).get("format")
    if version != 1:
        check_format(version, FORMAT, "A stage's state on Kafka")
    return msgspec.json.decode(value, type=Mark)


def new_entry(next_offset: int, changes: Changes, outputs: list[Output]) -> Entry:
    """Split a batch into its two transactions. One with no outputs needs only the first."""
    if not outputs:
        return Entry(changes | _mark(next_offset, parts=0), [], {})
    data = bytes(zstd.compress(msgspec.msgpack.encode(({}, outputs)), level=1))
    starts = range(0, len(data), PART_BYTES)
    parts = {_part(n): data[start : start + PART_BYTES] for n, start in enumerate(starts)}
    opening = changes | parts | _mark(next_offset, len(parts))
    return Entry(opening, outputs, _mark(next_offset, parts=0) | dict.fromkeys(parts))


def unfinished_entry(store: Store) -> Entry | None:
    """Return what is left to write of the last batch, or None if nothing is.

    A journal that was written without transactions holds its batch's changes too, and may have
    parts with no mark.
    """
    mark = read_mark(store)
    stored = store.keys(MARK + b"/", MARK + b"/\xff", MAX_PARTS)
    if not stored:
        return None
    closing = _mark(mark.next_offset, parts=0) | dict.fromkeys(stored)
    if not mark.parts:
        return Entry({}, [], closing)
    data = bytes(zstd.decompress(b"".join(store.get(_part(n)) or b"" for n in range(mark.parts))))
    changes, outputs = msgspec.msgpack.decode(data, type=tuple[Changes, list[Output]])
    return Entry(changes, outputs, closing)


def _mark(next_offset: int, parts: int) -> Changes:
    return {MARK: msgspec.json.encode(Mark(FORMAT, next_offset, parts))}


def _part(number: int) -> bytes:
    return b"%s/%d" % (MARK, number)
