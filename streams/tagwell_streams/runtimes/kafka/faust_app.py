"""A Faust app with one agent and one table, and all that reaches into Faust's insides.

Faust brings the consumer group, the co-partitioned changelog, its recovery and the RocksDB stores.
Acknowledging, committing and writing to the changelog are done here and in runner.py.
"""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from itertools import islice, takewhile
from pathlib import Path
from typing import Any

import faust
import mode
import rocksdict
from aiokafka.errors import IllegalStateError

from tagwell_streams.log import Message, Origin
from tagwell_streams.runtimes.kafka.cluster import Cluster
from tagwell_streams.stages.base import BATCH_MESSAGES, Changes
from tagwell_streams.topics import MIB, changelog

Generation = tuple[int, int]
"""The group's generation and this worker's count of rebalances: a rejoin can keep the former."""
ROCKSDB = {
    # These are for each partition, and Faust's defaults are 2 GiB and 64 MiB. The operating
    # system caches the files too, but a smaller write buffer would mean more compactions.
    "block_cache_size": MIB // 2,
    "write_buffer_size": 4 * MIB,
    "bloom_filter_size": 10,
    "max_open_files": 256,
}


class FaustApp:
    def __init__(
        self, cluster: Cluster, stream: str, folder: Path, on_revoke: Callable[[], Awaitable[None]]
    ) -> None:
        self._topic = cluster.topic(stream)
        self._changelog = cluster.topic(changelog(stream))
        self._on_revoke = on_revoke
        self._assigned = False
        self._revocations = 0
        self._inbox: asyncio.Queue[tuple[Generation, Message]] = asyncio.Queue(BATCH_MESSAGES)
        self._app = app = _new_app(cluster, stream, folder)
        raw = {"key_serializer": "raw", "value_serializer": "raw", "allow_empty": True}
        self._table = app.Table(
            "state",
            changelog_topic=app.topic(self._changelog, acks=False, **raw),
            options=dict(ROCKSDB),
        )
        # Faust acknowledges messages that it skips in a rebalance, so its commits can pass an
        # unfinished one. With acks off it commits nothing by itself.
        app.agent(app.topic(self._topic, acks=False, **raw), name=stream)(self._agent)
        app.on_partitions_revoked.connect(self._on_revoked)
        app.on_partitions_assigned.connect(self._on_assigned)

    async def run(self) -> None:
        """Never returns. Faust's own way to fail is to stop quietly."""
        self._app.consumer._read_offset = _ReadOffsets(self._topic)
        await self._app.start()
        await self._app.wait_until_stopped()
        raise RuntimeError(f"The Faust app on {self._topic} stopped: {self._app.crash_reason!r}")

    async def stop(self) -> None:
        await self._app.stop()

    @property
    def generation(self) -> Generation | None:
        """None during a rebalance."""
        if self._assigned and not self._app.rebalancing:
            return self._app.consumer_generation_id, self._revocations
        return None

    @property
    def partitions(self) -> list[int]:
        return sorted(
            p.partition for p in self._app.consumer.assignment() if p.topic == self._topic
        )

    @property
    def recovered(self) -> int:
        """Rises while state is being recovered."""
        return sum(filter(None, self._app.tables.recovery.active_offsets.values()))

    @property
    def starved(self) -> bool:
        return self._inbox.empty()

    async def take(self, max_bytes: int, within: float) -> list[tuple[Generation, Message]]:
        """What has arrived, each message with the generation that fetched it."""
        try:
            async with asyncio.timeout(within):
                taken = [await self._inbox.get()]
        except TimeoutError:
            return []
        size = len(taken[0][1].value or b"")
        while size < max_bytes and len(taken) < BATCH_MESSAGES and not self._inbox.empty():
            taken.append(self._inbox.get_nowait())
            size += len(taken[-1][1].value or b"")
        return taken

    async def commit(self, offsets: dict[int, int]) -> bool:
        """False if the group has moved on, and these partitions may be another worker's."""
        parts = {faust.types.TP(self._topic, n): offset for n, offset in offsets.items()}
        revocations = self._revocations
        committed = bool(await self._app.consumer._commit(parts))
        if not committed and revocations == self._revocations:
            self._assigned = False
        return committed

    async def seek(self, offsets: dict[int, int]) -> None:
        """What was fetched before may still arrive first."""
        # A rebalance may take the partition meanwhile, and its next owner seeks for itself.
        with suppress(IllegalStateError):
            for n, offset in offsets.items():
                await self._app.consumer.seek(faust.types.TP(self._topic, n), offset)

    def changelog_position(self, partition: int) -> int:
        """The first offset of the changelog that the local store lacks."""
        last = self._table.persisted_offset(faust.types.TP(self._changelog, partition))
        return 0 if last is None else int(last) + 1

    def store(self, partition: int) -> "RocksStore":
        return RocksStore(partial(self._table.data._db_for_partition, partition))

    def apply(self, partition: int, changes: Changes, changelog_offset: int) -> None:
        """Bring the local store up to a changelog offset that is acknowledged.

        `table[key] = value` would write locally first, needs a current event, and can send a
        delete to the wrong partition.
        """
        batch = rocksdict.WriteBatch(raw_mode=True)
        for key, value in changes.items():
            if value is None:
                batch.delete(key)
            else:
                batch.put(key, value)
        batch.put(self._table.data.offset_key, b"%d" % changelog_offset)
        self._table.data._db_for_partition(partition).write(batch)

    async def _agent(self, stream: Any) -> None:
        # `take` and its kin lose events, and hold a batch back until their timer runs out.
        events: AsyncIterator[Any] = stream.events()
        async for event in events:
            raw = event.message
            origin = Origin(raw.topic, raw.partition, raw.offset)
            message = Message(origin, datetime.fromtimestamp(raw.timestamp, UTC), None, raw.value)
            await self._inbox.put(((raw.generation_id, self._revocations), message))

    async def _on_revoked(self, *_: Any, **__: Any) -> None:
        self._assigned = False
        self._revocations += 1
        await self._on_revoke()

    async def _on_assigned(self, *_: Any, **__: Any) -> None:
        self._assigned = True


class _ReadOffsets(defaultdict[Any, int | None]):
    """Faust drops what it has read before, also after a seek. The runner judges that itself."""

    def __init__(self, topic: str) -> None:
        super().__init__(lambda: None)
        self._topic = topic

    def __getitem__(self, partition: Any) -> int | None:
        return None if partition.topic == self._topic else super().__getitem__(partition)


class RocksStore:
    def __init__(self, database: Callable[[], rocksdict.Rdict]) -> None:
        # Faust closes a database by dropping its reference, so no other may be kept.
        self._database = database

    def get(self, key: bytes) -> bytes | None:
        value: bytes | None = self._database().get(key)
        return value

    def keys(self, start: bytes, end: bytes, limit: int) -> list[bytes]:
        found: Any = self._database().keys(from_key=start)
        return list(islice(takewhile(end.__gt__, found), limit))


def _new_app(cluster: Cluster, stream: str, folder: Path) -> Any:
    context, sasl = cluster.ssl_context(), cluster.settings.sasl
    # SASL is plaintext unless the context is inside the credentials.
    credentials = sasl and faust.SASLCredentials(
        username=sasl.username,
        password=cluster.password,
        mechanism=sasl.mechanism,
        ssl_context=context,
    )
    session_timeout = cluster.settings.session_timeout_seconds
    return faust.App(
        cluster.group(stream),
        loop=asyncio.get_running_loop(),
        broker=[f"kafka://{address}" for address in cluster.addresses],
        broker_credentials=credentials,
        ssl_context=context,
        datadir=folder / stream,
        store="rocksdb://",
        # Its web server listens on every address and shows table contents.
        web_enabled=False,
        # Topics come from topics.yaml: Faust would give changelogs one replica.
        topic_allow_declare=False,
        topic_disable_leader=True,
        table_standby_replicas=0,
        # A restarted agent would skip what it had in hand, so a failure ends the process.
        agent_supervisor=mode.CrashingSupervisor,
        # A full buffer stops polling, and a worker that outstays this interval never rejoins.
        # Waiting out a model outage is normal, so the runner's watchdog does this job.
        broker_max_poll_interval=24 * 24 * 3600,
        broker_session_timeout=session_timeout,
        broker_request_timeout=max(90, 2 * session_timeout),
        broker_heartbeat_interval=1,
        stream_wait_empty=False,
        stream_buffer_maxsize=BATCH_MESSAGES,
    )
