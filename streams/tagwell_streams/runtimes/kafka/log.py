"""The log on Kafka: appending, reading and measuring streams with aiokafka."""

import asyncio
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from datetime import UTC, datetime
from typing import Any

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, ConsumerRecord, TopicPartition
from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.errors import KafkaError
from tenacity import retry, retry_if_exception, stop_after_delay, wait_fixed

from tagwell_core.errors import TagwellError
from tagwell_streams.log import Backlog, Message, Origin, Output
from tagwell_streams.runtimes.kafka.admin import ensure_topics
from tagwell_streams.runtimes.kafka.cluster import Cluster
from tagwell_streams.runtimes.kafka.writer import Writer
from tagwell_streams.topics import HANDLED, TOPICS

LAST_SECOND = datetime(9999, 1, 1, tzinfo=UTC).timestamp()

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
        # Faust's own producer is not idempotent, so a retry could reorder a changelog.
        producer = AIOKafkaProducer(
            **options,
            enable_idempotence=True,
            max_request_size=max(topic.max_bytes for topic in TOPICS.values()),
            max_batch_size=256 * 1024,
        )
        offsets = AIOKafkaConsumer(**options)
        async with AsyncExitStack() as stack:
            stack.push_async_callback(admin.close)
            stack.push_async_callback(_stop, producer)
            stack.push_async_callback(_stop, offsets)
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
        async with self.consumer() as consumer:
            partitions = await self.partitions(stream)
            consumer.assign(partitions)
            ends = await consumer.end_offsets(partitions)
            for part, first in (await consumer.beginning_offsets(partitions)).items():
                wanted = (start or {}).get(part.partition, 0) if last is None else ends[part] - last
                consumer.seek(part, max(first, wanted))
            held: list[Message] = []
            while [part for part in partitions if await consumer.position(part) < ends[part]]:
                for message in await _fetch(consumer):
                    origin = message.origin
                    if not follow and origin.offset >= ends[origin.topic, origin.partition]:
                        continue
                    if last is None:
                        yield message
                    else:
                        held.append(message)
            # Each partition gave its own last messages.
            held.sort(key=lambda message: (message.time, message.origin))
            for message in held[max(0, len(held) - (last or 0)) :]:
                yield message
            while follow:
                for message in await _fetch(consumer):
                    yield message

    async def backlog(self, stream: str) -> Backlog:
        waiting = await self.waiting(stream) if stream in HANDLED else {}
        return Backlog(sum((await self.end_offsets(stream)).values()), sum(waiting.values()))

    async def handled(self, stream: str) -> None:
        ends = await self.end_offsets(stream)
        while any(x > 0 for x in (await self.waiting(stream, ends)).values()):  # noqa: ASYNC110
            await asyncio.sleep(0.2)

    @patiently
    async def waiting(self, stream: str, ends: dict[int, int] | None = None) -> dict[int, int]:
        """For each partition, how many messages the workers have not committed, up to `ends`."""
        committed = await self._admin.list_consumer_group_offsets(
            self.cluster.group(stream), partitions=await self.partitions(stream)
        )
        firsts, ends = await self.first_offsets(stream), ends or await self.end_offsets(stream)
        return {
            part.partition: ends[part.partition] - max(firsts[part.partition], position.offset)
            for part, position in committed.items()
        }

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
    async def consumer(self, *topics: str, **options: Any) -> AsyncIterator[AIOKafkaConsumer]:
        consumer = AIOKafkaConsumer(
            *topics,
            **self.cluster.client_options(),
            **options,
            isolation_level="read_committed",
            auto_offset_reset="earliest",
            enable_auto_commit=False,
        )
        try:
            await consumer.start()
            yield consumer
        finally:
            await _stop(consumer)


async def _fetch(consumer: AIOKafkaConsumer) -> list[Message]:
    fetched = await consumer.getmany(timeout_ms=500)
    return [to_message(record) for records in fetched.values() for record in records]


def to_message(record: ConsumerRecord) -> Message:
    # A producer sets the timestamp, and may set one that no calendar holds.
    time = datetime.fromtimestamp(min(max(record.timestamp / 1000, 0), LAST_SECOND), UTC)
    origin = Origin(record.topic, record.partition, record.offset)
    return Message(origin, time, record.key, record.value)


async def _stop(client: AIOKafkaProducer | AIOKafkaConsumer) -> None:
    # With the broker gone, stopping would wait for it to come back.
    await asyncio.wait([asyncio.ensure_future(client.stop())], timeout=5)
