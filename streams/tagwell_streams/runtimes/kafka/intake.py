"""Runs intake on aiokafka alone.

Faust reads aborted transactions, and its commits stall on the offset gaps that compacted and
transactional topics have.
"""

import contextlib
import logging
import time
from collections.abc import Mapping

from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.errors import CommitFailedError, IllegalStateError

from tagwell_streams import loss_log, metrics
from tagwell_streams.intake.stage import Intake
from tagwell_streams.loss_log import Loss
from tagwell_streams.runtimes.intake_slices import intake_slices
from tagwell_streams.runtimes.kafka import pacing
from tagwell_streams.runtimes.kafka.log import KafkaLog, to_message
from tagwell_streams.runtimes.kafka.offset_checkpoints import OffsetCheckpoints
from tagwell_streams.stages.base import BATCH_MESSAGES

logger = logging.getLogger(__name__)
MAX_POLL_INTERVAL_MS = 24 * 24 * 3600 * 1000
"""This is in effect no limit. A consumer that outstays it loses its commit, and would repeat the
same slow batch for ever. The watchdog ends a worker that is really stuck."""
Offsets = dict[int, int]


class _TopicDeleted(Exception):
    """The consumer's positions belong to a topic that is gone."""


class IntakeRunner:
    """Consumes one of intake's streams."""

    def __init__(self, log: KafkaLog, intake: Intake, stream: str) -> None:
        self.stream = stream
        self.committed: Offsets = {}
        """The last offset that Kafka is known to have had for each partition."""
        self._log = log
        self._intake = intake
        self._topic = log.cluster.topic(stream)
        self._checkpoints = OffsetCheckpoints(log, stream)
        self._last_arrival = time.monotonic()
        self._consumer: AIOKafkaConsumer | None = None

    async def run(self) -> None:
        """Run until cancelled."""
        cluster = self._log.cluster
        session_ms = int(cluster.settings.session_timeout_seconds * 1000)
        while True:
            async with self._log.consumer(
                self._topic,
                group_id=cluster.group(self.stream),
                session_timeout_ms=session_ms,
                heartbeat_interval_ms=session_ms // pacing.HEARTBEATS_PER_SESSION,
                max_poll_interval_ms=MAX_POLL_INTERVAL_MS,
                fetch_max_bytes=self._intake.batch_bytes,
            ) as consumer:
                self._consumer = consumer
                with contextlib.suppress(_TopicDeleted):
                    while True:
                        await self._handle_batch(consumer)
                # An old position may be valid in the new topic too, and would skip its start.
                self._consumer = None
                self.committed = {}

    def is_behind(self, waiting: Mapping[int, int]) -> bool:
        """Return whether a partition of this worker has waiting messages that it could read."""
        consumer = self._consumer
        if consumer is None:
            return any(waiting.values())
        for part in consumer.assignment():
            stable = consumer.last_stable_offset(part)
            # Nothing behind a producer's open transaction can be read.
            blocked = stable is not None and (
                stable == self.committed.get(part.partition) and stable < consumer.highwater(part)
            )
            if waiting.get(part.partition) and not blocked:
                return True
        return False

    async def _handle_batch(self, consumer: AIOKafkaConsumer) -> None:
        """Fetch a batch, and publish and commit it slice by slice."""
        is_quiet = pacing.pace(consumer, time.monotonic() - self._last_arrival)
        timeout_ms = 1000 * (pacing.until_next(pacing.QUIET_WAIT_SECONDS) if is_quiet else 1)
        fetched = await consumer.getmany(timeout_ms=timeout_ms, max_records=BATCH_MESSAGES)
        if fetched:
            self._last_arrival = time.monotonic()
            pacing.pace(consumer, quiet_seconds=0)
        ends = await _positions(consumer)
        starts = ends | {part.partition: records[0].offset for part, records in fetched.items()}
        batch = [to_message(record) for records in fetched.values() for record in records]
        offsets = dict(starts)
        remaining = len(batch)
        async for done, outputs in intake_slices(self._intake, self.stream, batch):
            await self._log.append(outputs)
            metrics.count_batch(self.stream, [message.time for message in done], outputs)
            offsets |= {message.origin.partition: message.origin.offset + 1 for message in done}
            remaining -= len(done)
            await self._commit(consumer, starts, offsets if remaining else offsets | ends)

    async def _commit(self, consumer: AIOKafkaConsumer, starts: Offsets, offsets: Offsets) -> None:
        """Commit `offsets`, having reported any gap before the batch's `starts`."""
        # A rebalance during the batch may have taken some partitions, or all.
        assigned = {part.partition for part in consumer.assignment()}
        assigned_offsets = {
            partition: offset for partition, offset in offsets.items() if partition in assigned
        }
        stored = await self._stored_offsets(consumer, list(assigned_offsets))
        if any(
            partition in self.committed and partition not in stored
            for partition in assigned_offsets
        ):
            raise _TopicDeleted
        await self._report_losses(
            consumer, {partition: starts[partition] for partition in assigned_offsets}, stored
        )
        if assigned_offsets != stored:
            try:
                await consumer.commit(
                    {
                        self._topic_partition(partition): offset
                        for partition, offset in assigned_offsets.items()
                    }
                )
            except (CommitFailedError, IllegalStateError) as error:
                metrics.FAILED_COMMITS.labels(self.stream).inc()
                logger.warning(
                    "Kafka refused a commit on %s (%s), as it does during a rebalance. "
                    "The messages are read again, and the stages drop the repeats.",
                    self.stream,
                    type(error).__name__,
                )
                return
        self.committed = self.committed | assigned_offsets
        await self._checkpoints.save(assigned_offsets)

    async def _stored_offsets(self, consumer: AIOKafkaConsumer, partitions: list[int]) -> Offsets:
        """Return the offsets that Kafka holds now. It drops them when their topic is deleted."""
        # `consumer.committed` would take a request for each partition.
        parts = [self._topic_partition(partition) for partition in partitions]
        found = await consumer._coordinator.fetch_committed_offsets(parts)
        stored = {part.partition: position.offset for part, position in found.items()}
        if len(stored) < len(partitions):
            # aiokafka finds none while the coordinator moves, too. This call tells the two apart.
            again = await self._log.committed(self.stream)
            stored |= {
                partition: commit.offset
                for partition, commit in again.items()
                if partition in partitions and commit.offset >= 0
            }
        return stored

    async def _report_losses(
        self, consumer: AIOKafkaConsumer, starts: Offsets, stored: Offsets
    ) -> None:
        """Report each partition that starts past the offset where the workers had stopped."""
        expected = dict(stored)
        if len(stored) < len(starts):
            expected = await self._checkpoints.load() | stored
        for partition, start in starts.items():
            if partition not in expected:
                continue
            # Compaction and transactions leave gaps too, but don't move a partition's beginning.
            if start > expected[partition]:
                [first] = (
                    await consumer.beginning_offsets([self._topic_partition(partition)])
                ).values()
                if first > expected[partition]:
                    await loss_log.report(
                        self._log, Loss.expired(self.stream, partition, expected[partition], first)
                    )
                    continue
            if partition not in stored:
                await loss_log.report(
                    self._log, Loss.reset(self.stream, partition, expected[partition])
                )

    def _topic_partition(self, partition: int) -> TopicPartition:
        return TopicPartition(self._topic, partition)


async def _positions(consumer: AIOKafkaConsumer) -> Offsets:
    """Return each partition's position, which is past any transaction markers too."""
    with contextlib.suppress(IllegalStateError):
        return {part.partition: await consumer.position(part) for part in consumer.assignment()}
    return {}
