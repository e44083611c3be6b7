"""Runs intake on aiokafka alone.

Faust reads aborted transactions, and its commits stall on the offset gaps that compacted and
transactional topics have.
"""

import contextlib

from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.errors import CommitFailedError, IllegalStateError

from tagwell_streams import metrics
from tagwell_streams.intake.stage import Intake
from tagwell_streams.runtimes.kafka.log import KafkaLog, to_message
from tagwell_streams.stages.base import BATCH_MESSAGES


async def run_intake(log: KafkaLog, intake: Intake, stream: str) -> None:
    cluster = log.cluster
    async with log.consumer(
        cluster.topic(stream),
        group_id=cluster.group(stream),
        session_timeout_ms=int(cluster.settings.session_timeout_seconds * 1000),
        heartbeat_interval_ms=1000,
        fetch_max_bytes=intake.batch_bytes,
    ) as consumer:
        committed: dict[TopicPartition, int] = {}
        while True:
            fetched = await consumer.getmany(timeout_ms=1000, max_records=BATCH_MESSAGES)
            positions = await _positions(consumer)
            batch = [to_message(record) for records in fetched.values() for record in records]
            outputs = await intake.process(stream, batch)
            await log.append(outputs)
            metrics.count_batch(stream, [message.time for message in batch], outputs)
            # A worker has no partition during a rebalance, and aiokafka refuses an empty commit.
            if positions and positions != committed:
                # After a rebalance the new owner reads the batch again, and the stages drop the
                # repeats by their origin.
                with contextlib.suppress(CommitFailedError, IllegalStateError):
                    await consumer.commit(positions)
                    committed = positions


async def _positions(consumer: AIOKafkaConsumer) -> dict[TopicPartition, int]:
    """Unlike the last record's offset, a position is past transaction markers too."""
    with contextlib.suppress(IllegalStateError):
        return {part: await consumer.position(part) for part in consumer.assignment()}
    return {}
