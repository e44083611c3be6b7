"""Copies the embedded runtime's state and outputs to Kafka, so that no record is inferred again."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

import msgspec
from more_itertools import constrained_batches

from tagwell_core.errors import TagwellError
from tagwell_streams.log import Output, Route, batches
from tagwell_streams.runtimes.embedded.database import Database
from tagwell_streams.runtimes.kafka.log import KafkaLog
from tagwell_streams.runtimes.kafka.writer import partition_of
from tagwell_streams.stages.tagging import correction_sweep, reinference_sweep
from tagwell_streams.stages.tagging.records import HEADS, Head
from tagwell_streams.topics import HANDLED, MIB, STAGE_INPUTS, TOPICS, changelog, internal

BY_RECORD = {
    "head": 1,
    "body": 1,
    "recognition": 1,
    "registrant": 1,
    "page": 1,
    "versions": 1,
    "made": 2,
}
"""The kinds of state key that end in a record's key, and how many slashes come before it."""
EVERYWHERE = ("correction", "forgotten", "seen", "timers")
COPIED = [
    x
    for x in TOPICS
    if x not in (*HANDLED, *map(changelog, STAGE_INPUTS), reinference_sweep.PROGRESS)
]
BATCH_BYTES = 8 * MIB


class _Parked(msgspec.Struct):
    key: str


async def move(source: Database, target: KafkaLog) -> int:
    """Returns the number of records. Cut short, it can be run again."""
    if waiting := [x for x in HANDLED if (await source.backlog(x)).waiting]:
        raise TagwellError(
            f"{waiting[0]} has messages that no worker has handled. Stop the producers, run "
            "`tagwell worker` without --kafka until `tagwell status` shows none, and stop it."
        )
    for stream in STAGE_INPUTS:
        if (await target.backlog(stream)).written or await target.has_workers(stream):
            raise TagwellError(
                "A worker runs on these Kafka topics, or has put records there, which a move "
                "would overwrite. Stop it, or choose another kafka.prefix."
            )
    records = 0
    for stream in STAGE_INPUTS:
        # An earlier move may have left what has been deleted or forgotten since.
        left = {(x.origin.partition, x.key) async for x in target.read(changelog(stream))}
        await target.writer.write(_changes(stream, ((n, key, None) for n, key in left)))
        placed = _placed(source, stream, len(await target.partitions(stream)))
        for some in constrained_batches(placed, BATCH_BYTES, get_len=lambda x: len(x[2]) + 200):
            await target.writer.write(_changes(stream, some))
            records += sum(key.startswith(b"body/") for _, key, _ in some)
    for stream in COPIED:
        async for batch in batches(source.read(stream), BATCH_BYTES):
            await target.append([Output(stream, x.key, x.value, time=x.time) for x in batch])
    return records


def _changes(
    stream: str, placed: Iterable[tuple[int, bytes | None, bytes | None]]
) -> dict[int, list[Output]]:
    outputs = defaultdict(list)
    for partition, key, value in placed:
        outputs[partition].append(Output(changelog(stream), key, value, Route.SAME_PARTITION))
    return outputs


def _placed(source: Database, stream: str, count: int) -> Iterator[tuple[int, bytes, bytes]]:
    """Each state key in the partition of its record. What has no record goes to all of them."""
    standing, records, stale = None, Counter[int](), Counter[int]()
    if stored := source.store(stream).get(reinference_sweep.KEY.encode()):
        standing = msgspec.json.decode(stored, type=reinference_sweep.SweepState)
    for key, value in source.store(stream).items():
        if key.decode() in (reinference_sweep.KEY, correction_sweep.KEY):
            continue
        if stream == internal("drift") or (owner := _owner(key.decode(), value)) is None:
            yield from ((partition, key, value) for partition in range(count))
            continue
        yield (partition := partition_of(owner.encode(), count)), key, value
        if standing and key.startswith(HEADS.encode()):
            head = msgspec.json.decode(value, type=Head)
            records[partition] += head.content is not None
            stale[partition] += standing.is_stale(head)
    for n in range(count) if standing else ():
        assert standing
        own = reinference_sweep.SweepState(
            models=standing.models, epoch=standing.epoch, records=records[n], stale=stale[n]
        )
        yield n, reinference_sweep.KEY.encode(), msgspec.json.encode(own)


def _owner(key: str, value: bytes) -> str | None:
    kind = key.partition("/")[0]
    if kind in BY_RECORD:
        return key.split("/", BY_RECORD[kind])[-1]
    if kind == "visitor":
        return msgspec.json.decode(value, type=tuple[str, msgspec.Raw])[0]
    if kind == "parked":
        return msgspec.json.decode(value, type=_Parked).key
    assert kind in EVERYWHERE, f"Where does the state key {key!r} belong?"
    return None
