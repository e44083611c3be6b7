"""Makes a batch's state changes and outputs all-or-nothing on a changelog without transactions.

A changelog partition keeps the order of its writes, so a crash leaves a prefix of them. Each batch
is written as

    journal/0 .. journal/n-1    all its changes and outputs
    journal                     the mark: n, and the offset of the next input
    its changes

A batch without its mark has changed nothing, and is computed again. A batch with its mark is never
computed again: whoever owns the partition next writes its changes and outputs from the journal.
"""

from dataclasses import dataclass

import msgspec
from cramjam import zstd

from tagwell_core.errors import check_format
from tagwell_streams.log import Output
from tagwell_streams.stages.base import FORMAT, Changes, Store

MARK = b"journal"
PART_BYTES = 512 * 1024


class Mark(msgspec.Struct, frozen=True):
    format: int
    next_offset: int
    parts: int
    """Zero once the batch's outputs are acknowledged."""


@dataclass(frozen=True)
class Entry:
    changes: Changes
    outputs: list[Output]
    opening: Changes
    """What to write before the outputs, in this order."""
    closing: Changes
    """What to write after the outputs, in this order."""


def read_mark(store: Store) -> Mark:
    if (value := store.get(MARK)) is None:
        return Mark(FORMAT, 0, 0)
    check_format(msgspec.json.decode(value).get("format"), FORMAT, "A stage's state on Kafka")
    return msgspec.json.decode(value, type=Mark)


def new_entry(next_offset: int, changes: Changes, outputs: list[Output]) -> Entry:
    data = bytes(zstd.compress(msgspec.msgpack.encode((changes, outputs)), level=1))
    parts = [data[start : start + PART_BYTES] for start in range(0, len(data), PART_BYTES)]
    mark = Mark(FORMAT, next_offset, len(parts))
    opening: Changes = {_part(number): part for number, part in enumerate(parts)}
    opening[MARK] = msgspec.json.encode(mark)
    return Entry(changes, outputs, opening | changes, _closing(mark))


def unfinished_entry(store: Store) -> Entry | None:
    mark = read_mark(store)
    if not mark.parts:
        return None
    data = bytes(zstd.decompress(b"".join(store.get(_part(n)) or b"" for n in range(mark.parts))))
    changes, outputs = msgspec.msgpack.decode(data, type=tuple[Changes, list[Output]])
    return Entry(changes, outputs, changes, _closing(mark))


def _closing(mark: Mark) -> Changes:
    done = msgspec.json.encode(msgspec.structs.replace(mark, parts=0))
    return {MARK: done, **dict.fromkeys(map(_part, range(mark.parts)))}


def _part(number: int) -> bytes:
    return b"%s/%d" % (MARK, number)
