"""Elects one process among several, with a consumer group on a stream of one partition."""

import asyncio
from collections.abc import Callable, Coroutine

from aiokafka import ConsumerRebalanceListener, TopicPartition

from tagwell_streams.runtimes.kafka.log import KafkaLog

Work = Callable[[], Coroutine[None, None, None]]
POLL_MS = 60_000


async def run_as_leader(log: KafkaLog, stream: str, work: Work) -> None:
    """Run `work` whenever this process holds the stream's partition, until cancelled.

    A frozen leader learns that it was replaced only at its next heartbeat, so `work` must be
    safe to overlap for a moment.
    """
    cluster = log.cluster
    session_ms = int(cluster.settings.session_timeout_seconds * 1000)
    member = log.consumer(
        group_id=cluster.group(stream), session_timeout_ms=session_ms, heartbeat_interval_ms=1000
    )
    async with member as consumer, asyncio.TaskGroup() as group:
        running: list[asyncio.Task[None]] = []

        class Listener(ConsumerRebalanceListener):  # type: ignore[misc]
            def on_partitions_assigned(self, assigned: set[TopicPartition]) -> None:
                consumer.pause(*assigned)
                if assigned:
                    running.append(group.create_task(work()))

            async def on_partitions_revoked(self, revoked: set[TopicPartition]) -> None:
                if running:
                    task = running.pop()
                    task.cancel()
                    await asyncio.wait([task])

        consumer.subscribe([cluster.topic(stream)], listener=Listener())
        while True:
            # A member that never polls is dropped from its group.
            await consumer.getmany(timeout_ms=POLL_MS)
