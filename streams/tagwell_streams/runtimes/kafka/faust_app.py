"""Wraps a Faust app with one agent and one table. All use of Faust's internals is here.

Faust brings the consumer group, the assignment of each input partition with its state, the input's
messages and the RocksDB stores. Committing, and writing and reading the changelog, are done here
and in runner.py.
"""

import asyncio
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any

import faust
import faust.auth
import mode
from aiokafka import ConsumerRecord, TopicPartition
from aiokafka.errors import CommitFailedError, IllegalStateError

from tagwell_streams.log import Message, Origin
from tagwell_streams.runtimes.kafka import pacing
from tagwell_streams.runtimes.kafka.cluster import Cluster
from tagwell_streams.runtimes.kafka.local_store import LocalStore, delete_folders
from tagwell_streams.stages.base import BATCH_MESSAGES
from tagwell_streams.topics import MIB, changelog

Generation = tuple[int, int]
"""The group's generation and this worker's count of rebalances: a rejoin can keep the former."""
ROCKSDB_OPTIONS = {
    # These are for each partition, and Faust's defaults are 2 GiB and 64 MiB. The operating
    # system caches the files too, but a smaller write buffer would mean more compactions.
    "block_cache_size": MIB // 2,
    "write_buffer_size": 4 * MIB,
    "bloom_filter_size": 10,
    "max_open_files": 256,
}
MIN_POLL_SECONDS = 0.02
NEVER_SECONDS = 24 * 24 * 3600
MAX_INBOX_BYTES = 4 * MIB
FAUST_BUFFER_MESSAGES = 64
"""This is small, since Faust counts messages of any size. The inbox does the batching."""


@dataclass(frozen=True, slots=True)
class Fetched:
    """The offsets of a partition from `start` up to `end`, which hold no message but this one."""

    partition: int
    start: int
    """It is 0 after a seek, which never passes a message that is not handled."""
    end: int
    message: Message | None
    """None if the offsets end in transaction markers."""

    @property
    def size(self) -> int:
        return len(self.message.value or b"") if self.message else 0


class FaustApp:
    """Delivers one stage's input, and holds the local stores of its partitions."""

    def __init__(
        self, cluster: Cluster, stream: str, folder: Path, on_revoke: Callable[[], Awaitable[None]]
    ) -> None:
        self.recovered = 0
        """Rises while state is being recovered or purged."""
        self._topic = cluster.topic(stream)
        self._changelog = cluster.topic(changelog(stream))
        self._on_revoke = on_revoke
        self._assigned = False
        self._revocations = 0
        self._inbox: asyncio.Queue[Fetched] = asyncio.Queue(BATCH_MESSAGES)
        self._inbox_bytes = 0
        self._taken = asyncio.Event()
        self._app = app = _new_app(cluster, stream, folder)
        raw = {"key_serializer": "raw", "value_serializer": "raw", "allow_empty": True}
        self._table = app.Table(
            "state",
            changelog_topic=app.topic(self._changelog, acks=False, **raw),
            options=dict(ROCKSDB_OPTIONS),
        )
        # Faust acknowledges messages that it skips in a rebalance, so its commits can pass an
        # unfinished one. With acks off it commits nothing by itself.
        app.agent(app.topic(self._topic, acks=False, **raw), name=stream)(self._agent)
        app.on_partitions_revoked.connect(self._on_revoked)
        app.on_partitions_assigned.connect(self._on_assigned)

    async def run(self) -> None:
        """Run the app until cancelled. Raises if it stops, which is how Faust fails."""
        self._app.consumer._read_offset = _ReadOffsets(self._topic)
        self._fetcher = _Fetcher(self._app.consumer._thread, self._topic)
        # A full buffer holds up fetching anyway, and a paused partition takes a second to resume.
        self._app.consumer.on_buffer_full = lambda _partition: None
        # Faust's recovery would apply aborted writes, and wait for ever at a transaction marker.
        self._app.tables.recovery.need_recovery = lambda: False
        # These timers, which sample statistics and log a slow thread, would wake an idle worker.
        self._app.monitor._get_tasks = tuple
        self._app.consumer._thread._keepalive2 = partial(asyncio.sleep, 0)
        await self._app.start()
        await self._app.wait_until_stopped()
        raise RuntimeError(f"The Faust app on {self._topic} stopped: {self._app.crash_reason!r}")

    async def stop(self) -> None:
        await self._app.stop()

    @property
    def generation(self) -> Generation | None:
        """The group's current generation, or None during a rebalance."""
        if self._assigned and not self._app.rebalancing:
            return self._app.consumer_generation_id, self._revocations
        return None

    @property
    def partitions(self) -> list[int]:
        return sorted(
            part.partition for part in self._app.consumer.assignment() if part.topic == self._topic
        )

    @property
    def starved(self) -> bool:
        """Whether no fetched message is waiting to be taken."""
        return self._inbox.empty()

    async def take(self, max_bytes: int, within: float) -> list[Fetched]:
        """Return up to about `max_bytes` of fetched messages, waiting `within` seconds for one."""
        try:
            async with asyncio.timeout(within):
                taken = [await self._inbox.get()]
        except TimeoutError:
            return []
        size = taken[0].size
        while size < max_bytes and len(taken) < BATCH_MESSAGES and not self._inbox.empty():
            taken.append(self._inbox.get_nowait())
            size += taken[-1].size
        self._inbox_bytes -= size
        self._taken.set()
        return taken

    async def commit(self, offsets: Mapping[int, int], metadata: Mapping[int, str]) -> bool:
        """Commit offsets with their metadata.

        Returns False if the group has moved on, so that these partitions may be another worker's.
        """
        parts = {
            TopicPartition(self._topic, partition): (offset, metadata[partition])
            for partition, offset in offsets.items()
        }
        thread = self._app.consumer._thread
        revocations = self._revocations
        try:
            await thread.call_thread(commit_as_member, thread._ensure_consumer(), parts)
        except (CommitFailedError, IllegalStateError):
            if revocations == self._revocations:
                self._assigned = False
            return False
        return True

    async def seek(self, offsets: Mapping[int, int]) -> None:
        """Fetch from these offsets. What was fetched before may still arrive first."""
        # A rebalance may take the partition meanwhile, and its next owner seeks for itself.
        with suppress(IllegalStateError):
            await self._app.consumer._thread.call_thread(self._fetcher.seek, offsets)

    def store(self, partition: int) -> LocalStore:
        """Return a partition's local store.

        It does not use `table[key]`, which needs a current event and can delete in the wrong
        partition.
        """
        database = partial(self._table.data._db_for_partition, partition)
        return LocalStore(database, close=partial(self._close_store, partition))

    def delete_unowned_stores(self) -> None:
        """Delete the stores of the partitions that this worker no longer owns.

        A store that nobody keeps up to date would keep the people who are forgotten later.
        """
        stores = self._table.data
        owned = self.partitions
        for partition in set(stores._dbs).difference(owned):
            self._close_store(partition)
        kept = {stores.partition_path(partition) for partition in owned}
        delete_folders(stores.path, set(stores.path.glob("*.db")) - kept)

    def _close_store(self, partition: int) -> None:
        self._table.data._dbs.pop(partition).close()

    async def _agent(self, stream: Any) -> None:
        """Move each message from Faust into the inbox, waiting while that is full."""
        # `take` and its kin lose events, and hold a batch back until their timer runs out.
        events: AsyncIterator[Any] = stream.events()
        async for event in events:
            raw = event.message
            message = None
            if raw.timestamp is not None:
                origin = Origin(raw.topic, raw.partition, raw.offset)
                sent = datetime.fromtimestamp(raw.timestamp, UTC)
                message = Message(origin, sent, None, raw.value)
            start = int(dict(raw.headers)["start"])
            item = Fetched(raw.partition, start, raw.offset + 1, message)
            while self._inbox_bytes > MAX_INBOX_BYTES:
                self._taken.clear()
                await self._taken.wait()
            self._inbox_bytes += item.size
            await self._inbox.put(item)

    async def _on_revoked(self, *_: Any, **__: Any) -> None:
        self._assigned = False
        self._revocations += 1
        await self._on_revoke()

    async def _on_assigned(self, *_: Any, **__: Any) -> None:
        self._assigned = True


async def commit_as_member(consumer: Any, offsets: Mapping[TopicPartition, Any]) -> None:
    """Commit, or raise CommitFailedError if the group has dropped this consumer.

    aiokafka would commit with no generation then, which Kafka accepts while the group is empty.
    """
    coordinator = consumer._coordinator

    async def attempt(*arguments: Any) -> None:
        if coordinator.generation < 0:
            raise CommitFailedError("The group has dropped this worker.")
        await type(coordinator)._do_commit_offsets(coordinator, *arguments)

    # The generation can be lost between two attempts of one commit.
    coordinator._do_commit_offsets = attempt
    await consumer.commit(offsets)


class _ReadOffsets(defaultdict[Any, int | None]):
    """Stops Faust from dropping messages that it has read before, even after a seek.

    The runner decides for itself what is a repeat.
    """

    def __init__(self, topic: str) -> None:
        super().__init__(lambda: None)
        self._topic = topic

    def __getitem__(self, partition: Any) -> int | None:
        return None if partition.topic == self._topic else super().__getitem__(partition)


class _Fetcher:
    """Tells the offsets that Faust skips from those of transaction markers.

    It runs on the consumer's thread, between aiokafka, which skips no message, and Faust. Each
    record gets a header with the offset after the record before it. Markers at the end of a
    partition become a record with no timestamp, so that a commit can pass them.
    """

    def __init__(self, thread: Any, topic: str) -> None:
        self._thread = thread
        self._topic = topic
        self._fetch = thread._fetch_records
        thread._fetch_records = self._fetch_records
        self._after_record: dict[int, int] = {}
        self._reported: dict[int, int] = {}
        self._last_arrival = 0.0
        self._last_seek = time.monotonic()

    def seek(self, offsets: Mapping[int, int]) -> None:
        self._last_seek = time.monotonic()
        for partition, offset in offsets.items():
            self._thread.seek(TopicPartition(self._topic, partition), offset)
            self._after_record.pop(partition, None)
            self._reported[partition] = offset

    async def _fetch_records(
        self,
        consumer: Any,
        partitions: Any,
        timeout: float,  # noqa: ASYNC109
        max_records: int | None,
    ) -> dict[TopicPartition, list[ConsumerRecord]]:
        # A marker ends no wait, and follows its messages closely.
        timeout = min(timeout, max(time.monotonic() - self._last_arrival, MIN_POLL_SECONDS))
        if self._quiet_seconds() > pacing.QUIET_SECONDS:
            timeout = pacing.until_next(pacing.QUIET_WAIT_SECONDS)
        fetched = dict(await self._fetch(consumer, partitions, timeout, max_records))
        if fetched:
            self._last_arrival = time.monotonic()
        pacing.pace(consumer, self._quiet_seconds())
        for part in consumer.assignment():
            if part.topic != self._topic:
                continue
            records = fetched.get(part, [])
            for record in records:
                self._link(record)
                self._after_record[part.partition] = record.offset + 1
            state = consumer._subscription.subscription.assignment.state_value(part)
            if state.has_valid_position and state.position > self._reported.get(part.partition, 0):
                marker = ConsumerRecord(*part, state.position - 1, None, 0, None, None, 0, 0, 0, ())
                self._link(marker)
                fetched[part] = [*records, marker]
        return fetched

    def _quiet_seconds(self) -> float:
        return time.monotonic() - max(self._last_arrival, self._last_seek)

    def _link(self, record: ConsumerRecord) -> None:
        """Give a record the header that says where the record before it ended."""
        start = self._after_record.get(record.partition, 0)
        # A start past the record means that Faust has gone back to the committed offset.
        record.headers = [("start", b"%d" % (start if start <= record.offset else 0))]
        self._reported[record.partition] = record.offset + 1


def _credentials(cluster: Cluster) -> Any:
    # SASL is plaintext unless the context is inside the credentials.
    context = cluster.ssl_context()
    sasl = cluster.settings.sasl
    if cluster.token_provider:
        return faust.auth.OAuthCredentials(oauth_cb=cluster.token_provider, ssl_context=context)
    return sasl and faust.SASLCredentials(
        username=sasl.username,
        password=cluster.password,
        mechanism=sasl.mechanism,
        ssl_context=context,
    )


def _new_app(cluster: Cluster, stream: str, folder: Path) -> Any:
    """Create the Faust app for one stage."""
    context = cluster.ssl_context()
    session_timeout = cluster.settings.session_timeout_seconds
    return faust.App(
        cluster.group(stream),
        loop=asyncio.get_running_loop(),
        broker=[f"kafka://{address}" for address in cluster.addresses],
        broker_credentials=_credentials(cluster),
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
        broker_max_poll_interval=NEVER_SECONDS,
        # With acks off, Faust's timer has nothing to commit.
        broker_commit_interval=NEVER_SECONDS,
        broker_session_timeout=session_timeout,
        broker_request_timeout=max(90, 2 * session_timeout),
        broker_heartbeat_interval=session_timeout / pacing.HEARTBEATS_PER_SESSION,
        stream_wait_empty=False,
        stream_buffer_maxsize=FAUST_BUFFER_MESSAGES,
    )
