"""Keeps a local copy of a compacted stream in SQLite. The file can be deleted at any time."""

import asyncio
import sqlite3
import time
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar

from tagwell_core.errors import TagwellError
from tagwell_core.sqlite import open_versioned
from tagwell_streams.log import Log, Message, batches
from tagwell_streams.topics import TOMBSTONE_DAYS

FORMAT = 1
BATCH_BYTES = 256 * 1024
MAX_WAITING_MESSAGES = 500
MAX_IDLE_SECONDS = (TOMBSTONE_DAYS - 1) * 24 * 3600
"""A copy that is older may have missed a delete whose tombstone has expired."""
HEARTBEAT_SECONDS = 3600
TABLES = """
CREATE TABLE entries (key TEXT PRIMARY KEY, value BLOB, feed TEXT, offset INTEGER) WITHOUT ROWID;
CREATE INDEX changes ON entries (feed, offset) WHERE feed IS NOT NULL;
CREATE TABLE positions (feed TEXT PRIMARY KEY, offset INTEGER);
CREATE TABLE source (name TEXT, read_at REAL);
"""
Positions = dict[str, int]
"""The next offset of each feed. A feed is one partition of one log."""


class StreamCache(ABC):
    """The latest value of each key of a stream, and the offset at which it last mattered.

    Offsets mean the same in every worker's copy, so a stage can keep its place in its state.
    """

    stream: str
    tables: ClassVar[dict[str, str]]
    """The statements that create each table of the subclass's index."""
    recipe: str = ""
    """Changes whenever the same messages would give another index."""

    def __init__(self, path: Path | None = None) -> None:
        """With no path, the copy is in memory."""
        self._sql = _open(path, TABLES + "".join(self.tables.values()))
        self.source = ""
        """Names the logs and the recipe that the copy is made from."""
        self.writes = 0
        """Rises with each change that this object makes."""

    def close(self) -> None:
        self._sql.close()

    @abstractmethod
    def _parse(self, key: str, value: bytes) -> bytes | None:
        """Return what is kept of a message's value."""

    @abstractmethod
    def _index(self, key: str, old: bytes | None, new: bytes | None) -> bool:
        """Update the index for a changed value. Returns whether a lookup's answer may change."""

    @abstractmethod
    def _tokens(self, key: str, value: bytes | None) -> set[str]:
        """Return the watch tokens of the lookups that a change to this entry may affect."""

    @property
    def positions(self) -> Positions:
        return dict(self._sql.execute("SELECT feed, offset FROM positions"))

    def changes_after(self, cursor: Positions, limit: int) -> tuple[set[str], Positions]:
        """Return the watch tokens of up to `limit` changes past a cursor, and the next cursor."""
        query = "SELECT key, value, offset FROM entries WHERE feed=? AND offset>=? ORDER BY offset"
        tokens: set[str] = set()
        cursor = dict(cursor)
        for feed, end in self.positions.items():
            start = cursor.get(feed, 0)
            rows = self._sql.execute(f"{query} LIMIT ?", (feed, start, limit)).fetchall()
            for key, value, _ in rows:
                tokens |= self._tokens(key, value)
            if len(rows) == limit:
                return tokens, cursor | {feed: rows[-1][2] + 1}
            cursor[feed] = end
            limit -= len(rows)
        return tokens, cursor

    def apply(self, messages: Sequence[Message], log_number: int = 0) -> None:
        """Apply messages in one transaction. Those that the copy already has are skipped."""
        self._sql.execute("BEGIN IMMEDIATE")
        with self._sql:
            positions = self.positions
            for message in messages:
                feed = f"{log_number}/{message.origin.partition}"
                offset = message.origin.offset
                if offset >= positions.get(feed, 0):
                    positions[feed] = offset + 1
                    key = (message.key or b"").decode(errors="replace")
                    value = self._parse(key, message.value) if message.value else None
                    self._put(key, value, feed, offset)
            self._sql.executemany("REPLACE INTO positions VALUES (?, ?)", positions.items())
        if any(not message.value for message in messages):
            # The write-ahead log still has the deleted value, which may be a forgotten person's.
            self._sql.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    async def catch_up(self, logs: Sequence[Log]) -> None:
        """Read what the copy lacks, after emptying it if it is of other logs or is too old."""
        self.source = " ".join([self.recipe, *[await log.name() for log in logs]])
        ends = [(await log.backlog(self.stream)).written for log in logs]
        is_ahead = any(sum(self._start(n).values()) > end for n, end in enumerate(ends))
        query = "SELECT 1 FROM source WHERE name=? AND read_at>?"
        is_current = self._sql.execute(query, (self.source, time.time() - MAX_IDLE_SECONDS))
        if not is_current.fetchall() or is_ahead:
            self._clear()
        for number, log in enumerate(logs):
            start = self._start(number)
            if sum(start.values()) < ends[number]:
                async for batch in batches(log.read(self.stream, start=start), BATCH_BYTES):
                    self.apply(batch, number)
                    await asyncio.sleep(0)
        self._note_read()

    async def follow(self, log: Log) -> None:
        """Apply new messages until cancelled. Call `catch_up` first."""
        waiting: asyncio.Queue[Message] = asyncio.Queue(MAX_WAITING_MESSAGES)

        async def write() -> None:
            while True:
                first = await waiting.get()
                self.apply([first, *(waiting.get_nowait() for _ in range(waiting.qsize()))])

        async def heartbeat() -> None:
            while True:
                await asyncio.sleep(HEARTBEAT_SECONDS)
                self._note_read()

        async with asyncio.TaskGroup() as group:
            group.create_task(write())
            group.create_task(heartbeat())
            async for message in log.read(self.stream, follow=True, start=self._start(0)):
                await waiting.put(message)

    def _value(self, key: str) -> bytes | None:
        row = self._sql.execute("SELECT value FROM entries WHERE key=?", (key,)).fetchone()
        return row[0] if row else None

    def _put(self, key: str, value: bytes | None, feed: str | None = None, offset: int = 0) -> None:
        """Store a value. A delete is always noted: a rebuilt copy never saw what it removed."""
        old = self._value(key)
        if value is not None and value == old:
            return
        if self._index(key, old, value) or value is None:
            self.writes += 1
        else:
            feed = None
        self._sql.execute("REPLACE INTO entries VALUES (?, ?, ?, ?)", (key, value, feed, offset))

    def _start(self, log_number: int) -> dict[int, int]:
        """Return the next offset of each partition of one log."""
        prefix = f"{log_number}/"
        feeds = self.positions.items()
        return {int(feed[len(prefix) :]): at for feed, at in feeds if feed.startswith(prefix)}

    def _note_read(self) -> None:
        self._sql.execute("UPDATE source SET read_at=?", (time.time(),))

    def _clear(self) -> None:
        self._sql.execute("BEGIN IMMEDIATE")
        with self._sql:
            for table in ("entries", "positions", "source", *self.tables):
                self._sql.execute(f"DELETE FROM {table}")
            self._sql.execute("INSERT INTO source VALUES (?, ?)", (self.source, time.time()))
        self.writes += 1


def _open(path: Path | None, tables: str) -> sqlite3.Connection:
    """Open the file, or start it again if it is damaged or has another format."""
    if path is None:
        connection = sqlite3.connect(":memory:", isolation_level=None, check_same_thread=False)
        connection.executescript(tables)
        return connection
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        connection = open_versioned(path, FORMAT, tables)
    except (sqlite3.DatabaseError, TagwellError):
        for file in path.parent.glob(f"{path.name}*"):
            file.unlink()
        connection = open_versioned(path, FORMAT, tables)
    # A power cut may lose the last transactions, and their messages are then read again.
    connection.execute("PRAGMA synchronous = NORMAL")
    connection.execute("PRAGMA cache_size = -32768")
    return connection
