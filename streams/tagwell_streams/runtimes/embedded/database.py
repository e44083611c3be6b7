"""Keeps the embedded runtime's log, offsets and state in one SQLite file."""

import asyncio
import sqlite3
import time
from collections.abc import AsyncGenerator, AsyncIterator, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path

from tagwell_core import health
from tagwell_core.sqlite import open_versioned
from tagwell_streams.log import Backlog, Message, Origin, Output
from tagwell_streams.stages.base import FORMAT, Changes
from tagwell_streams.topics import HANDLED, MIB, TOMBSTONE_DAYS, TOPICS

POLL_SECONDS = 0.05
NO_PARTITION = -1
"""The partition in an input's origin. Ids are made of origins, and must stay unique after a move to
Kafka."""
DAY = 24 * 3600
TABLES = """
CREATE TABLE log (
    stream TEXT, offset INTEGER, written REAL, time REAL, key BLOB, value BLOB,
    PRIMARY KEY (stream, offset)
);
CREATE TABLE streams (stream TEXT PRIMARY KEY, written INTEGER, handled INTEGER DEFAULT 0);
CREATE TABLE state (stream TEXT, key BLOB, value BLOB, PRIMARY KEY (stream, key));
CREATE TABLE identity AS SELECT lower(hex(randomblob(8))) AS name;
"""


class Database:
    """The embedded runtime's log and state.

    Every stream has one partition. Any number of processes may append and read.
    """

    def __init__(self, path: Path) -> None:
        self._sql = open_versioned(path, FORMAT, TABLES)

    def probing(self) -> AbstractContextManager[None]:
        """Make the process's readiness depend on this database."""
        return health.probing("database", lambda: self.backlog("labels"))

    def close(self) -> None:
        self._sql.close()

    async def append(self, outputs: Sequence[Output]) -> None:
        with self._transaction():
            self._append(outputs)

    async def read(
        self,
        stream: str,
        *,
        last: int | None = None,
        follow: bool = False,
        start: Mapping[int, int] | None = None,
    ) -> AsyncIterator[Message]:
        end = (await self.backlog(stream)).written
        offset = (start or {}).get(0, 0) if last is None else end - last
        while follow or offset < end:
            batch = self._read_batch(stream, offset, max_count=1000, max_bytes=4 * MIB)
            for message in batch:
                offset = message.origin.offset + 1
                if follow or offset <= end:
                    yield message
            if not batch and not follow:
                return
            await asyncio.sleep(0 if batch else POLL_SECONDS)

    async def read_committed(
        self, stream: str, starts: Mapping[int, int], ends: Mapping[int, int]
    ) -> AsyncGenerator[Message]:
        async for message in self.read(stream, start=starts):
            if message.origin.offset >= ends[0]:
                return
            yield message

    async def first_offsets(self, stream: str) -> dict[int, int]:
        written, _ = self._offsets(stream)
        query = "SELECT coalesce(min(offset), ?) FROM log WHERE stream=?"
        return {0: self._sql.execute(query, (written, stream)).fetchone()[0]}

    async def end_offsets(self, stream: str) -> dict[int, int]:
        return {0: self._offsets(stream)[0]}

    async def name(self) -> str:
        return str(self._sql.execute("SELECT name FROM identity").fetchone()[0])

    async def backlog(self, stream: str) -> Backlog:
        written, handled = self._offsets(stream)
        return Backlog(written, written - handled if stream in HANDLED else 0)

    async def handled(self, stream: str) -> None:
        written, _ = self._offsets(stream)
        while self._offsets(stream)[1] < written:  # noqa: ASYNC110
            await asyncio.sleep(POLL_SECONDS)

    def unhandled(self, stream: str, max_count: int, max_bytes: int) -> list[Message]:
        """Return the next messages that no worker has finished."""
        return self._read_batch(
            stream, self._offsets(stream)[1], max_count, max_bytes, NO_PARTITION
        )

    def finish(
        self, stream: str, batch: Sequence[Message], changes: Changes, outputs: Sequence[Output]
    ) -> None:
        """Save a batch's state changes, outputs and offset, all or none."""
        with self._transaction():
            for key, value in changes.items():
                if value is None:
                    self._sql.execute("DELETE FROM state WHERE stream=? AND key=?", (stream, key))
                else:
                    self._sql.execute("REPLACE INTO state VALUES (?, ?, ?)", (stream, key, value))
            self._append(outputs)
            if batch:
                handled = batch[-1].origin.offset + 1
                self._sql.execute("UPDATE streams SET handled=? WHERE stream=?", (handled, stream))

    def store(self, stream: str) -> "SqliteStore":
        """Return the state of the stage that consumes this stream."""
        return SqliteStore(self._sql, stream)

    def expire(self, now: float) -> None:
        """Apply retention and compaction. An input that has not been handled yet is kept."""
        for stream, topic in TOPICS.items():
            if topic.retention_days is None:
                # As on Kafka, the last day stays whole for consumers that are a little behind.
                self._sql.execute(
                    "DELETE FROM log WHERE stream=:stream AND written<:before AND offset NOT IN "
                    "(SELECT max(offset) FROM log WHERE stream=:stream GROUP BY key)",
                    {"stream": stream, "before": now - DAY},
                )
                self._sql.execute(
                    "DELETE FROM log WHERE stream=? AND written<? AND value IS NULL",
                    (stream, now - TOMBSTONE_DAYS * DAY),
                )
            else:
                written, handled = self._offsets(stream)
                self._sql.execute(
                    "DELETE FROM log WHERE stream=? AND written<? AND offset<?",
                    (
                        stream,
                        now - topic.retention_days * DAY,
                        handled if stream in HANDLED else written,
                    ),
                )

    def _offsets(self, stream: str) -> tuple[int, int]:
        """Return how many of a stream's messages were written, and how many handled."""
        query = "SELECT written, handled FROM streams WHERE stream=?"
        written, handled = self._sql.execute(query, (stream,)).fetchone() or (0, 0)
        return written, handled

    def _read_batch(
        self, stream: str, start: int, max_count: int, max_bytes: int, partition: int = 0
    ) -> list[Message]:
        query = (
            "SELECT offset, time, key, value FROM log "
            "WHERE stream=? AND offset>=? ORDER BY offset LIMIT ?"
        )
        batch = []
        size = 0
        with closing(self._sql.execute(query, (stream, start, max_count))) as rows:
            for offset, at, key, value in rows:
                origin = Origin(stream, partition, offset)
                batch.append(Message(origin, datetime.fromtimestamp(at, UTC), key, value))
                size += len(value or b"")
                if size >= max_bytes:
                    break
        return batch

    def _append(self, outputs: Sequence[Output]) -> None:
        now = round(time.time(), 3)
        for output in outputs:
            (offset,) = self._sql.execute(
                "INSERT INTO streams (stream, written) VALUES (?, 1) "
                "ON CONFLICT DO UPDATE SET written = written + 1 RETURNING written - 1",
                (output.stream,),
            ).fetchone()
            at = output.time.timestamp() if output.time else now
            self._sql.execute(
                "INSERT INTO log VALUES (?, ?, ?, ?, ?, ?)",
                (output.stream, offset, now, at, output.key, output.value),
            )

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        self._sql.execute("BEGIN IMMEDIATE")
        with self._sql:
            yield


class SqliteStore:
    """One stage's rows of the `state` table."""

    def __init__(self, sql: sqlite3.Connection, stream: str) -> None:
        self._sql = sql
        self._stream = stream

    def get(self, key: bytes) -> bytes | None:
        query = "SELECT value FROM state WHERE stream=? AND key=?"
        row = self._sql.execute(query, (self._stream, key)).fetchone()
        return row[0] if row else None

    def keys(self, start: bytes, end: bytes, limit: int) -> list[bytes]:
        query = "SELECT key FROM state WHERE stream=? AND key>=? AND key<? ORDER BY key LIMIT ?"
        return [key for (key,) in self._sql.execute(query, (self._stream, start, end, limit))]

    def items(self) -> Iterator[tuple[bytes, bytes]]:
        yield from self._sql.execute("SELECT key, value FROM state WHERE stream=?", [self._stream])
