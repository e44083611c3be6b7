"""Keeps quiet compacted topics compacting, so that a deleted value goes within two days.

Kafka never compacts a partition's open segment, and closes it only when something is written.
"""

import asyncio
import logging
import time

from aiokafka import AIOKafkaProducer, TopicPartition
from aiokafka.errors import KafkaError
from more_itertools import flatten

from tagwell_streams.log import Route
from tagwell_streams.messages import Wake
from tagwell_streams.runtimes.kafka.log import KafkaLog
from tagwell_streams.topics import STAGE_INPUTS, TOPICS, changelog

logger = logging.getLogger(__name__)
CHECK_SECONDS = 3600
FIRST_CHECK_SECONDS = 60
QUIET_SECONDS = 12 * 3600


async def keep_compacting(log: KafkaLog) -> None:
    """Write to the quiet partitions every hour, until cancelled."""
    await asyncio.sleep(FIRST_CHECK_SECONDS)
    while True:
        try:
            await touch_quiet_partitions(log, since=time.time() - QUIET_SECONDS)
        except KafkaError as error:
            logger.warning("Quiet topics may keep deleted values until the next try: %r", error)
        await asyncio.sleep(CHECK_SECONDS)


async def touch_quiet_partitions(log: KafkaLog, since: float) -> None:
    """Cause a write, which no consumer sees, to each compacted partition that has had none."""
    quiet = await _quiet_partitions(log, since)
    for stream in STAGE_INPUTS:
        # Only a changelog's owner may write to it, and it does so for any message.
        if quiet.pop(changelog(stream)):
            wake = Wake("compaction").to(stream.removeprefix("internal."), Route.EVERY_PARTITION)
            await log.append([wake])
    parts = list(flatten(quiet.values()))
    if parts:
        await _write_markers(log, parts)


async def _quiet_partitions(log: KafkaLog, since: float) -> dict[str, list[TopicPartition]]:
    """Return each compacted stream's partitions that hold messages, but none after `since`."""
    quiet = {}
    async with log.consumer(committed_only=False) as consumer:
        for stream in (name for name, topic in TOPICS.items() if topic.compacted):
            parts = await log.partitions(stream)
            ends = await consumer.end_offsets(parts)
            later = await consumer.offsets_for_times(dict.fromkeys(parts, int(since * 1000)))
            quiet[stream] = [part for part in parts if ends[part] and later[part] is None]
    return quiet


async def _write_markers(log: KafkaLog, parts: list[TopicPartition]) -> None:
    """Commit a transaction with no messages. Its marker is a write to each partition."""
    cluster = log.cluster
    options = cluster.client_options()
    producer = AIOKafkaProducer(**options, transactional_id=cluster.group("compaction"))
    async with producer, producer.transaction():
        for part in parts:
            producer._txn_manager.maybe_add_partition_to_txn(part)
