"""Copies the embedded runtime's state and outputs to Kafka, so that no record is inferred again."""

from collections import defaultdict
from collections.abc import Iterable

from more_itertools import constrained_batches

from tagwell_core.errors import TagwellError
from tagwell_streams.log import Output, Route, batches
from tagwell_streams.runtimes.embedded.database import Database
from tagwell_streams.runtimes.kafka.log import KafkaLog
from tagwell_streams.runtimes.kafka.writer import partition_of
from tagwell_streams.stages.partitioning import Partitioner, PlacedEntry
from tagwell_streams.stages.pipeline import STATE_LAYOUTS
from tagwell_streams.stages.tagging import reinference_sweep
from tagwell_streams.topics import HANDLED, MIB, STAGE_INPUTS, TOPICS, changelog

NOT_COPIED = (reinference_sweep.PROGRESS, "internal.destinations")
"""These speak of the embedded runtime's partitions and offsets."""
COPIED = [
    stream
    for stream in TOPICS
    if stream not in (*HANDLED, *map(changelog, STAGE_INPUTS), *NOT_COPIED)
]
BATCH_BYTES = 8 * MIB
ENTRY_OVERHEAD_BYTES = 200


async def move(source: Database, target: KafkaLog) -> int:
    """Copy every stage's state and every output, and return the number of records.

    If it is cut short, it can be run again.
    """
    await _check_idle(source, target)
    records = 0
    for stream in STAGE_INPUTS:
        records += await _copy_state(source, target, stream)
    for stream in COPIED:
        async for batch in batches(source.read(stream), BATCH_BYTES):
            await target.append(
                [Output(stream, message.key, message.value, time=message.time) for message in batch]
            )
    return records


async def _check_idle(source: Database, target: KafkaLog) -> None:
    """Raise unless the source has handled everything, and no worker has used the target."""
    for stream in HANDLED:
        if (await source.backlog(stream)).waiting:
            raise TagwellError(
                f"{stream} has messages that no worker has handled. Stop the producers, run "
                "`tagwell worker` without --kafka until `tagwell status` shows none, and stop it."
            )
    for stream in STAGE_INPUTS:
        if (await target.backlog(stream)).written or await target.has_workers(stream):
            raise TagwellError(
                "A worker runs on these Kafka topics, or has put records there, which a move "
                "would overwrite. Stop it, or choose another kafka.prefix."
            )


async def _copy_state(source: Database, target: KafkaLog, stream: str) -> int:
    """Write one stage's state to its changelog, and return the number of records in it."""
    # An earlier move may have left what has been deleted or forgotten since.
    leftovers = {
        (message.origin.partition, message.key) async for message in target.read(changelog(stream))
    }
    tombstones = ((partition, key, None) for partition, key in leftovers)
    await target.writer.write(_changes(stream, tombstones))

    count = len(await target.partitions(stream))
    partitioner = Partitioner(count, lambda key: partition_of(key, count))
    layout = STATE_LAYOUTS[stream]
    placed = layout.split(source.store(stream).items(), partitioner)
    records = 0
    for batch in constrained_batches(placed, BATCH_BYTES, get_len=_entry_bytes):
        await target.writer.write(_changes(stream, batch))
        records += sum(layout.is_record(entry.key) for entry in batch)
    return records


def _entry_bytes(entry: PlacedEntry) -> int:
    return len(entry.value) + ENTRY_OVERHEAD_BYTES


def _changes(
    stream: str, placed: Iterable[tuple[int, bytes | None, bytes | None]]
) -> dict[int, list[Output]]:
    """Group state entries by partition, as messages for a stage's changelog."""
    outputs = defaultdict(list)
    for partition, key, value in placed:
        outputs[partition].append(Output(changelog(stream), key, value, Route.SAME_PARTITION))
    return outputs
