"""Writes a stage's batches in transactions, and fences a partition's earlier owners."""

import asyncio
import uuid
from collections.abc import Mapping, Sequence

from aiokafka.errors import IllegalOperation, KafkaError, TransactionalIdAuthorizationFailed

from tagwell_core.errors import TagwellError
from tagwell_streams.log import Output
from tagwell_streams.runtimes.kafka.cluster import Cluster
from tagwell_streams.runtimes.kafka.writer import Place, Writer, new_producer, stop_client

TIMEOUT_SECONDS = 60
"""The broker aborts a transaction that stays open for longer."""
FAILURES = (KafkaError, IllegalOperation, TimeoutError)
"""After one of these, a transaction may or may not be committed, and its writer is unusable."""


class TransactionalWriter:
    """A producer that the broker refuses once a later owner has fenced it.

    Its id is never used again, so a worker that wakes late can't take it back.
    """

    def __init__(self, cluster: Cluster, stream: str) -> None:
        self.id = f"{cluster.group(stream)}.{uuid.uuid4().hex}"
        self._cluster = cluster
        self._producer = new_producer(
            cluster, transactional_id=self.id, transaction_timeout_ms=TIMEOUT_SECONDS * 1000
        )
        self._writer = Writer(cluster, self._producer)
        self._in_transaction = False

    async def start(self) -> None:
        """Connect, and explain the two usual reasons why transactions can't start."""
        try:
            async with asyncio.timeout(TIMEOUT_SECONDS):
                await self._producer.start()
        except TransactionalIdAuthorizationFailed:
            raise TagwellError(
                "Kafka refused a worker's transactions. Give its user Write and Describe on the "
                f"transactional ids that start with {self._cluster.group('')!r}."
            ) from None
        except TimeoutError:
            raise TimeoutError(
                f"Kafka started no transaction in {TIMEOUT_SECONDS} s. With fewer than three "
                "brokers, lower their transaction.state.log.replication.factor and "
                "transaction.state.log.min.isr."
            ) from None

    async def write(self, outputs: Mapping[int, Sequence[Output]]) -> dict[Place, int]:
        """Write in one transaction, and return each partition's last offset once it commits."""
        async with asyncio.timeout(TIMEOUT_SECONDS):
            await self._producer.begin_transaction()
            self._in_transaction = True
            offsets = await self._writer.write(outputs)
            await self._producer.commit_transaction()
            self._in_transaction = False
        return offsets

    async def close(self) -> None:
        """Stop, and abort an open transaction, which would hold up read_committed consumers."""
        closing = [stop_client(self._producer)]
        if self._in_transaction:
            # aiokafka can't abort once it has begun to commit, or has failed.
            closing.append(asyncio.wait_for(fence(self._cluster, self.id), timeout=5))
        await asyncio.gather(*closing, return_exceptions=True)
        # `write` has raised this error already, and asyncio would log it again as unretrieved.
        ended = self._producer._txn_manager.wait_for_transaction_end()
        if ended and ended.done():
            ended.exception()


async def fence(cluster: Cluster, transactional_id: str) -> None:
    """Return once the id's last transaction has ended and its producer can write no more."""
    # Starting a producer raises the id's epoch.
    producer = new_producer(cluster, transactional_id=transactional_id)
    try:
        async with asyncio.timeout(TIMEOUT_SECONDS):
            await producer.start()
    finally:
        await stop_client(producer)
