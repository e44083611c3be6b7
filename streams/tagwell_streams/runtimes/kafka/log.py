"""Implements the log on Kafka: it appends to, reads and measures streams with aiokafka."""

import asyncio
import math
from collections import Counter
from collections.abc import AsyncGenerator, AsyncIterator, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from datetime import UTC, datetime
from typing import Any

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, ConsumerRecord, TopicPartition
from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.errors import CoordinatorNotAvailableError, KafkaError
from aiokafka.structs import OffsetAndMetadata
from tenacity import retry, retry_if_exception, stop_after_delay, wait_fixed

from tagwell_core import health
from tagwell_core.errors import TagwellError
from tagwell_streams.log import Backlog, Message, Origin, Output
from tagwell_streams.runtimes.kafka import pacing
from tagwell_streams.runtimes.kafka.admin import check_own_topics, ensure_topics
from tagwell_streams.runtimes.kafka.cluster import Cluster
from tagwell_streams.runtimes.kafka.writer import Writer, new_producer, stop_client
from tagwell_streams.stages.base import Changes
from tagwell_streams.topics import HANDLED, INPUTS

MAX_TIMESTAMP = datetime(9999, 1, 1, tzinfo=UTC).timestamp()
CATCH_UP_WAIT_MS = 20
"""This is short, since aiokafka waits it out after a fetch that held only transaction markers."""
Offsets = Mapping[TopicPartition, int]

# A coordinator or a leader is absent for a moment whenever it is new or has moved.
retry_transient = retry(
    retry=retry_if_exception(lambda error: isinstance(error, KafkaError) and error.retriable),
    stop=stop_after_delay(30),
    wait=wait_fixed(0.25),
    reraise=True,
)


class KafkaLog:
    """A connection to Tagwell's topics on one cluster."""

    def __init__(
        self,
        cluster: Cluster,
        admin: AIOKafkaAdminClient,
        producer: AIOKafkaProducer,
        offsets: AIOKafkaConsumer,
        unkept_promises: Sequence[str],
    ) -> None:
        self.unkept_promises = unkept_promises
        self.cluster = cluster
        self.writer = Writer(cluster, producer)
        self._admin = admin
        self._producer = producer
        self._offsets = offsets

    @classmethod
    @asynccontextmanager
    async def open(cls, cluster: Cluster) -> AsyncIterator["KafkaLog"]:
        """Connect, and make or check the topics."""
        if cluster.token_provider:
            # Inside a client, a refused login would look like a broker that is down.
            await asyncio.to_thread(cluster.token_provider.current)
        options = cluster.client_options()
        admin = AIOKafkaAdminClient(**options)
        producer = new_producer(cluster)
        offsets = AIOKafkaConsumer(**options)
        async with AsyncExitStack() as stack:
            stack.push_async_callback(admin.close)
            stack.push_async_callback(stop_client, producer)
            stack.push_async_callback(stop_client, offsets)
            try:
                await admin.start()
                unkept_promises = await ensure_topics(admin, cluster)
                await producer.start()
                await offsets.start()
            except KafkaError as error:
                raise TagwellError(
                    f"Can't use Kafka at {cluster.servers} ({error}). "
                    "Is the broker running, and do kafka.tls and kafka.sasl match it?"
                ) from error
            log = cls(cluster, admin, producer, offsets, unkept_promises)
            stack.enter_context(health.probing("kafka", lambda: log.end_offsets("labels")))
            try:
                yield log
            except KafkaError as error:
                raise ConnectionError(f"Kafka at {cluster.servers} failed: {error!r}") from error

    async def check_topics(self) -> None:
        """Raise if one of Tagwell's own topics no longer matches topics.yaml."""
        await check_own_topics(self._admin, self.cluster)

    async def cluster_id(self) -> str:
        return str((await self._admin.describe_cluster())["cluster_id"])

    async def name(self) -> str:
        return f"{await self.cluster_id()}.{self.cluster.settings.prefix}"

    async def append(self, outputs: Sequence[Output]) -> None:
        await self.writer.write({0: outputs})

    async def read(
        self,
        stream: str,
        *,
        last: int | None = None,
        follow: bool = False,
        start: Mapping[int, int] | None = None,
    ) -> AsyncIterator[Message]:
        # What a stage wrote in an aborted transaction is only a repeat. Reading it means that the
        # open transaction of a worker that has died hides nothing.
        async with self.consumer(committed_only=stream in INPUTS) as consumer:
            partitions = await self.partitions(stream)
            consumer.assign(partitions)
            firsts = await consumer.beginning_offsets(partitions)
            ends = await consumer.end_offsets(partitions)
            if last is None:
                starts = {
                    part: max(firsts[part], (start or {}).get(part.partition, 0))
                    for part in partitions
                }
                async for records in read_between(consumer, starts, ends):
                    for record in records:
                        yield to_message(record)
                ends = {part: max(starts[part], ends[part]) for part in partitions}
            else:
                for message in await _read_last(consumer, firsts, ends, last):
                    yield message
            if follow:
                _seek(consumer, ends)
                async for record in _follow(consumer):
                    yield to_message(record)

    async def read_committed(
        self, stream: str, starts: Mapping[int, int], ends: Mapping[int, int]
    ) -> AsyncGenerator[Message]:
        topic = self.cluster.topic(stream)
        stops = {TopicPartition(topic, partition): end for partition, end in ends.items()}
        offsets = {part: starts.get(part.partition, 0) for part in stops}
        behind = {part: offset for part, offset in offsets.items() if offset < stops[part]}
        async with self.consumer() as consumer:
            consumer.assign(list(behind))
            async for records in read_between(consumer, behind, stops):
                for record in records:
                    yield to_message(record)

    async def read_changelog(
        self, stream: str, starts: Mapping[int, int]
    ) -> AsyncGenerator[tuple[int, Changes, int]]:
        """Yield a partition, its next committed changes and their last offset, up to the end."""
        topic = self.cluster.topic(stream)
        ends = await self.end_offsets(stream)
        for partition, start in starts.items():
            if start > ends[partition]:
                raise TagwellError(
                    f"This worker's state is ahead of the Kafka topic {topic}. If the topics were "
                    "deleted or restored, delete state/ in the home folder."
                )
        behind = {
            TopicPartition(topic, partition): start
            for partition, start in starts.items()
            if start < ends[partition]
        }
        if not behind:
            return
        async with self.consumer() as consumer:
            consumer.assign(list(behind))
            stops = {part: ends[part.partition] for part in behind}
            async for records in read_between(consumer, behind, stops):
                changes = {record.key: record.value for record in records}
                yield records[0].partition, changes, records[-1].offset

    async def backlog(self, stream: str) -> Backlog:
        waiting = await self.waiting(stream) if stream in HANDLED else {}
        return Backlog(sum((await self.end_offsets(stream)).values()), sum(waiting.values()))

    async def handled(self, stream: str) -> None:
        ends = await self.end_offsets(stream)
        while any(lag > 0 for lag in (await self.waiting(stream, ends)).values()):  # noqa: ASYNC110
            await asyncio.sleep(0.2)

    @retry_transient
    async def waiting(self, stream: str, ends: dict[int, int] | None = None) -> dict[int, int]:
        """Return how many offsets of each partition are not yet committed, up to `ends`."""
        committed = await self.committed(stream)
        firsts = await self.first_offsets(stream)
        ends = ends or await self.end_offsets(stream)
        return {
            partition: ends[partition] - max(firsts[partition], position.offset)
            for partition, position in committed.items()
        }

    @retry_transient
    async def committed(self, stream: str) -> dict[int, OffsetAndMetadata]:
        """Return the workers' last commit for each partition. Its offset is -1 if there is none."""
        found = await self._admin.list_consumer_group_offsets(
            self.cluster.group(stream), partitions=await self.partitions(stream)
        )
        if not found:
            # aiokafka drops an error that is about the whole group.
            raise CoordinatorNotAvailableError(self.cluster.group(stream))
        return {part.partition: position for part, position in found.items()}

    @retry_transient
    async def has_workers(self, stream: str) -> bool:
        """Return whether the stream's consumer group has any members."""
        [response] = await self._admin.describe_consumer_groups([self.cluster.group(stream)])
        return any(members for _, _, _, _, _, members, *_ in response.groups)

    async def first_offsets(self, stream: str) -> dict[int, int]:
        offsets = await self._offsets.beginning_offsets(await self.partitions(stream))
        return {part.partition: offset for part, offset in offsets.items()}

    async def end_offsets(self, stream: str) -> dict[int, int]:
        offsets = await self._offsets.end_offsets(await self.partitions(stream))
        return {part.partition: offset for part, offset in offsets.items()}

    async def all_end_offsets(self, streams: Sequence[str]) -> Offsets:
        parts = [part for stream in streams for part in await self.partitions(stream)]
        return dict(await self._offsets.end_offsets(parts))

    async def partitions(self, stream: str) -> list[TopicPartition]:
        topic = self.cluster.topic(stream)
        return [
            TopicPartition(topic, partition)
            for partition in sorted(await self._producer.partitions_for(topic))
        ]

    @asynccontextmanager
    async def consumer(
        self, *topics: str, committed_only: bool = True, **options: Any
    ) -> AsyncIterator[AIOKafkaConsumer]:
        """Start a consumer that never commits by itself, and stop it afterwards."""
        consumer = AIOKafkaConsumer(
            *topics,
            **self.cluster.client_options(),
            **options,
            isolation_level="read_committed" if committed_only else "read_uncommitted",
            auto_offset_reset="earliest",
            enable_auto_commit=False,
        )
        try:
            await consumer.start()
            yield consumer
        finally:
            await stop_client(consumer)


def _seek(consumer: AIOKafkaConsumer, offsets: Offsets) -> None:
    for part, offset in offsets.items():
        consumer.seek(part, offset)


async def _follow(consumer: AIOKafkaConsumer) -> AsyncIterator[ConsumerRecord]:
    """Yield each new record. While there are none, the broker is asked less often."""
    while True:
        pacing.pace(consumer, quiet_seconds=0)
        fetched = await consumer.getmany(timeout_ms=1000 * pacing.QUIET_SECONDS)
        if not fetched:
            pacing.pace(consumer, quiet_seconds=math.inf)
            first = await consumer.getone()
            pacing.pace(consumer, quiet_seconds=0)
            yield first
        for records in fetched.values():
            for record in records:
                yield record


async def read_between(
    consumer: AIOKafkaConsumer, starts: Offsets, ends: Offsets
) -> AsyncIterator[list[ConsumerRecord]]:
    """Yield the records from `starts` up to `ends`, some of one partition at a time."""
    _seek(consumer, starts)
    while [part for part in starts if await consumer.position(part) < ends[part]]:
        for part, records in (await consumer.getmany(timeout_ms=CATCH_UP_WAIT_MS)).items():
            wanted = [record for record in records if record.offset < ends[part]]
            if wanted:
                yield wanted


async def _read_last(
    consumer: AIOKafkaConsumer, firsts: Offsets, ends: Offsets, count: int
) -> list[Message]:
    """Return the last messages by time. Markers and compaction leave offsets that hold none."""
    span = 2 * count
    while True:
        starts = {part: max(first, ends[part] - span) for part, first in firsts.items()}
        read = read_between(consumer, starts, ends)
        messages = [to_message(record) async for records in read for record in records]
        found = Counter(message.origin.partition for message in messages)
        if all(found[part.partition] >= count or starts[part] == firsts[part] for part in starts):
            messages.sort(key=lambda message: (message.time, message.origin))
            return messages[max(0, len(messages) - count) :]
        span *= 4


def to_message(record: ConsumerRecord) -> Message:
    # A producer sets the timestamp, and may set one that no calendar holds.
    time = datetime.fromtimestamp(min(max(record.timestamp / 1000, 0), MAX_TIMESTAMP), UTC)
    origin = Origin(record.topic, record.partition, record.offset)
    return Message(origin, time, record.key, record.value)
