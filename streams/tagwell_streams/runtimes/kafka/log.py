"""The log on Kafka: appending, reading and measuring streams with aiokafka."""

import asyncio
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

from tagwell_core.errors import TagwellError
from tagwell_streams.log import Backlog, Message, Origin, Output
from tagwell_streams.runtimes.kafka.admin import check_own_topics, ensure_topics
from tagwell_streams.runtimes.kafka.cluster import Cluster
from tagwell_streams.runtimes.kafka.writer import Writer, new_producer, stop_client
from tagwell_streams.stages.base import Changes
from tagwell_streams.topics import HANDLED, INPUTS

LAST_SECOND = datetime(9999, 1, 1, tzinfo=UTC).timestamp()
CATCH_UP_WAIT_MS = 20
"""Short, since aiokafka waits this long after a fetch that held only transaction markers."""
Offsets = Mapping[TopicPartition, int]

# A coordinator or a leader is absent for a moment whenever it is new or has moved.
patiently = retry(
    retry=retry_if_exception(lambda error: isinstance(error, KafkaError) and error.retriable),
    stop=stop_after_delay(30),
    wait=wait_fixed(0.25),
    reraise=True,
)


class KafkaLog:
    def __init__(
        self,
        cluster: Cluster,
        admin: AIOKafkaAdminClient,
        producer: AIOKafkaProducer,
        offsets: AIOKafkaConsumer,
    ) -> None:
        self.cluster = cluster
        self.writer = Writer(cluster, producer)
        self._admin = admin
        self._producer = producer
        self._offsets = offsets

    @classmethod
    @asynccontextmanager
    async def open(cls, cluster: Cluster) -> AsyncIterator["KafkaLog"]:
        """Connect, and make or check the topics."""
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
                await ensure_topics(admin, cluster)
                await producer.start()
                await offsets.start()
            except KafkaError as error:
                raise TagwellError(
                    f"Can't use Kafka at {cluster.servers} ({error}). "
                    "Is the broker running, and do kafka.tls and kafka.sasl match it?"
                ) from error
            try:
                yield cls(cluster, admin, producer, offsets)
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
                starts = {x: max(firsts[x], (start or {}).get(x.partition, 0)) for x in partitions}
                async for records in _read_between(consumer, starts, ends):
                    for record in records:
                        yield to_message(record)
                ends = {x: max(starts[x], ends[x]) for x in partitions}
            else:
                for message in await _read_last(consumer, firsts, ends, last):
                    yield message
            if follow:
                _seek(consumer, ends)
                async for record in consumer:
                    yield to_message(record)

    async def read_changelog(
        self, stream: str, starts: Mapping[int, int]
    ) -> AsyncGenerator[tuple[int, Changes, int]]:
        """Yield a partition, its next committed changes and their last offset, up to the end."""
        topic, ends = self.cluster.topic(stream), await self.end_offsets(stream)
        for n, start in starts.items():
            if start > ends[n]:
                raise TagwellError(
                    f"This worker's state is ahead of the Kafka topic {topic}. If the topics were "
                    "deleted or restored, delete state/ in the home folder."
                )
        behind = {TopicPartition(topic, n): x for n, x in starts.items() if x < ends[n]}
        if not behind:
            return
        async with self.consumer() as consumer:
            consumer.assign(list(behind))
            stops = {part: ends[part.partition] for part in behind}
            async for records in _read_between(consumer, behind, stops):
                yield records[0].partition, {x.key: x.value for x in records}, records[-1].offset

    async def backlog(self, stream: str) -> Backlog:
        waiting = await self.waiting(stream) if stream in HANDLED else {}
        return Backlog(sum((await self.end_offsets(stream)).values()), sum(waiting.values()))

    async def handled(self, stream: str) -> None:
        ends = await self.end_offsets(stream)
        while any(x > 0 for x in (await self.waiting(stream, ends)).values()):  # noqa: ASYNC110
            await asyncio.sleep(0.2)

    @patiently
    async def waiting(self, stream: str, ends: dict[int, int] | None = None) -> dict[int, int]:
        """For each partition, how many offsets the workers have not committed, up to `ends`."""
        committed = await self.committed(stream)
        firsts, ends = await self.first_offsets(stream), ends or await self.end_offsets(stream)
        return {n: ends[n] - max(firsts[n], position.offset) for n, position in committed.items()}

    @patiently
    async def committed(self, stream: str) -> dict[int, OffsetAndMetadata]:
        """What the workers last committed for each partition. The offset is -1 if nothing."""
        found = await self._admin.list_consumer_group_offsets(
            self.cluster.group(stream), partitions=await self.partitions(stream)
        )
        if not found:
            # aiokafka drops an error that is about the whole group.
            raise CoordinatorNotAvailableError(self.cluster.group(stream))
        return {part.partition: position for part, position in found.items()}

    @patiently
    async def has_workers(self, stream: str) -> bool:
        [response] = await self._admin.describe_consumer_groups([self.cluster.group(stream)])
        return any(group[5] for group in response.groups)

    async def first_offsets(self, stream: str) -> dict[int, int]:
        offsets = await self._offsets.beginning_offsets(await self.partitions(stream))
        return {part.partition: offset for part, offset in offsets.items()}

    async def end_offsets(self, stream: str) -> dict[int, int]:
        offsets = await self._offsets.end_offsets(await self.partitions(stream))
        return {part.partition: offset for part, offset in offsets.items()}

    async def partitions(self, stream: str) -> list[TopicPartition]:
        topic = self.cluster.topic(stream)
        return [
            TopicPartition(topic, n) for n in sorted(await self._producer.partitions_for(topic))
        ]

    @asynccontextmanager
    async def consumer(
        self, *topics: str, committed_only: bool = True, **options: Any
    ) -> AsyncIterator[AIOKafkaConsumer]:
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


async def _read_between(
    consumer: AIOKafkaConsumer, starts: Offsets, ends: Offsets
) -> AsyncIterator[list[ConsumerRecord]]:
    """Yield the records from `starts` up to `ends`, some of one partition at a time."""
    _seek(consumer, starts)
    while [part for part in starts if await consumer.position(part) < ends[part]]:
        for part, records in (await consumer.getmany(timeout_ms=CATCH_UP_WAIT_MS)).items():
            if wanted := [record for record in records if record.offset < ends[part]]:
                yield wanted


async def _read_last(
    consumer: AIOKafkaConsumer, firsts: Offsets, ends: Offsets, count: int
) -> list[Message]:
    """Return the last messages by time. Markers and compaction leave offsets that hold none."""
    span = 2 * count
    while True:
        starts = {part: max(first, ends[part] - span) for part, first in firsts.items()}
        read = _read_between(consumer, starts, ends)
        held = [to_message(record) async for records in read for record in records]
        found = Counter(message.origin.partition for message in held)
        if all(found[x.partition] >= count or starts[x] == firsts[x] for x in starts):
            held.sort(key=lambda message: (message.time, message.origin))
            return held[max(0, len(held) - count) :]
        span *= 4


def to_message(record: ConsumerRecord) -> Message:
    # A producer sets the timestamp, and may set one that no calendar holds.
    time = datetime.fromtimestamp(min(max(record.timestamp / 1000, 0), LAST_SECOND), UTC)
    origin = Origin(record.topic, record.partition, record.offset)
    return Message(origin, time, record.key, record.value)
