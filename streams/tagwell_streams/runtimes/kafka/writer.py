"""Writes outputs to Kafka in whole batches.

A future for each message would cost more than all of a view's stages.
"""

import asyncio
import random
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer
from aiokafka.partitioner import murmur2
from more_itertools import constrained_batches

from tagwell_streams.log import Output, Route
from tagwell_streams.runtimes.kafka.cluster import Cluster
from tagwell_streams.runtimes.kafka.size_limits import fitted
from tagwell_streams.topics import TOPICS

PACK_BYTES = 16 * 1024
"""The size of a packed message. It is small, since Faust buffers by the count of messages."""
Place = tuple[str, int]
"""A stream and a partition."""


def new_producer(cluster: Cluster, **options: Any) -> AIOKafkaProducer:
    """Create an idempotent producer that can send the largest message of any topic."""
    # Faust's own producer is not idempotent, so a retry could reorder a changelog.
    return AIOKafkaProducer(
        **cluster.client_options(),
        **options,
        enable_idempotence=True,
        max_request_size=max(topic.max_bytes for topic in TOPICS.values()),
        max_batch_size=256 * 1024,
    )


async def stop_client(client: AIOKafkaProducer | AIOKafkaConsumer) -> None:
    """Stop a client, waiting only briefly for it."""
    # With the broker gone, stopping would wait for it to come back.
    await asyncio.wait([asyncio.ensure_future(client.stop())], timeout=5)


class Writer:
    """Routes outputs to their partitions, and sends them."""

    def __init__(self, cluster: Cluster, producer: AIOKafkaProducer) -> None:
        self._cluster = cluster
        self._producer = producer

    async def write(self, outputs: Mapping[int, Sequence[Output]]) -> dict[Place, int]:
        """Write the outputs of each source partition, in order.

        Returns the last offset that was written to each partition, once all are durable.
        """
        counts: dict[str, int] = {}
        placed: dict[Place, list[Output]] = defaultdict(list)
        for source, group in outputs.items():
            for output in filter(None, (fitted(each, self._cluster) for each in group)):
                stream = output.stream
                if stream not in counts:
                    topic = self._cluster.topic(stream)
                    counts[stream] = len(await self._producer.partitions_for(topic))
                for partition in _targets(output, source, counts[stream]):
                    placed[stream, partition].append(output)
        last_offsets = await asyncio.gather(
            *(self._write(*place, group) for place, group in placed.items())
        )
        return dict(zip(placed, last_offsets, strict=True))

    async def _write(self, stream: str, partition: int, outputs: list[Output]) -> int:
        """Send one partition's outputs, and return the offset of the last."""
        producer = self._producer
        topic = self._cluster.topic(stream)
        records = list(_records(_packed(outputs) if TOPICS[stream].packed else outputs))
        if len(records) == 1:
            # Unlike a whole batch, it shares a request with other callers' messages.
            [(key, value, time)] = records
            return int((await producer.send_and_wait(topic, value, key, partition, time)).offset)
        batches = [producer.create_batch()]
        for key, value, time in records:
            # An empty batch takes a message of any size.
            while batches[-1].append(key=key, value=value, timestamp=time) is None:
                batches.append(producer.create_batch())
        sent = [await producer.send_batch(batch, topic, partition=partition) for batch in batches]
        return int((await asyncio.gather(*sent))[-1].offset + batches[-1].record_count() - 1)


def _targets(output: Output, source: int, count: int) -> Sequence[int]:
    """Return the partitions, of `count`, to which an output from partition `source` goes."""
    if output.route is Route.SAME_PARTITION:
        return (source,)
    if output.route is Route.EVERY_PARTITION:
        return range(count)
    return (random.randrange(count) if output.key is None else partition_of(output.key, count),)


@lru_cache(20_000)
def partition_of(key: bytes, count: int) -> int:
    """Return a key's partition, as Kafka's default partitioner chooses it."""
    return (int(murmur2(key)) & 0x7FFFFFFF) % count


def _packed(outputs: Sequence[Output]) -> list[Output]:
    """Join small outputs into messages that have a line for each."""
    packs = constrained_batches(
        (output.value or b"" for output in outputs), PACK_BYTES, strict=False
    )
    return [Output(outputs[0].stream, None, b"\n".join(pack)) for pack in packs if pack]


def _records(outputs: Sequence[Output]) -> Iterator[tuple[bytes | None, bytes | None, int | None]]:
    for output in outputs:
        # aiokafka refuses a message with neither key nor value, which a replay can be.
        key = b"" if output.key is None and output.value is None else output.key
        yield key, output.value, round(output.time.timestamp() * 1000) if output.time else None
