"""The read store is a SQLite file that any process can bring up to date from the streams."""

import time
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from tagwell.audience.tables import FORMAT, TABLES, UPGRADES
from tagwell_core.errors import TagwellError
from tagwell_core.sqlite import open_versioned
from tagwell_streams.topics import TOMBSTONE_DAYS

STALE_SECONDS = (TOMBSTONE_DAYS - 1) * 24 * 3600
"""A store that is further behind may have missed a tombstone."""
JSON_TYPES = (list, set)


class NotFound(TagwellError):
    """The person, account, page or segment that a query names does not exist."""


class StoreRebuilt(TagwellError):
    """Another process has opened the store with other settings, and may have emptied it."""

    def __init__(self) -> None:
        super().__init__("Another process is rebuilding the read store. Run this again.")


class StoreVersion(NamedTuple):
    generation: str
    """Differs each time that the store is emptied, after which row ids have other meanings."""
    change: int
    """Counts the batches that this generation has indexed."""


class ReadStore:
    """A connection to the read store. Only one thread may use it at a time."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.read_up_to: dict[tuple[str, str], int] = {}
        """By generation and stream, how many messages the stream had at the last catch-up."""
        folder.mkdir(parents=True, exist_ok=True)
        self.sql = open_versioned(folder / "store.db", FORMAT, TABLES, UPGRADES)
        # A lost transaction is read from the streams again.
        for pragma in ("synchronous = NORMAL", "cache_size = -65536"):
            self.sql.execute(f"PRAGMA {pragma}")

    def another_connection(self) -> "ReadStore":
        """Return a connection for another thread, which shares what this one has caught up on."""
        other = ReadStore(self.folder)
        other.read_up_to = self.read_up_to
        return other

    def close(self) -> None:
        self.sql.close()

    def one(self, query: str, *values: object) -> Any:
        """Return the first column of the first row, or None if there is no row."""
        rows = self.all(query, *values)
        return rows[0][0] if rows else None

    def all(self, query: str, *values: object) -> list[Any]:
        """Return every row. A list or a set is bound as JSON, for use with `json_each(?)`."""
        bound = [
            msgspec.json.encode(value).decode() if isinstance(value, JSON_TYPES) else value
            for value in values
        ]
        return self.sql.execute(query, bound).fetchall()

    def execute(self, statement: str, *values: object) -> None:
        self.sql.execute(statement, values)

    def execute_many(self, statement: str, rows: Iterable[Sequence[object]]) -> None:
        self.sql.executemany(statement, rows)

    def get_fact(self, name: str) -> Any:
        """Return a value of the store's own metadata, or None if it is not set."""
        return self.one("SELECT value FROM facts WHERE name=?", name)

    def set_fact(self, name: str, value: object) -> None:
        self.execute("REPLACE INTO facts VALUES (?, ?)", name, value)

    @property
    def version(self) -> StoreVersion:
        """A value that differs after any change to the store."""
        facts = dict(self.all("SELECT * FROM facts WHERE name IN ('generation', 'change')"))
        return StoreVersion(facts.get("generation", ""), facts.get("change", 0))

    def next_change(self) -> int:
        """Count one more change, and return its number. Call it in the change's transaction."""
        change = self.version.change + 1
        self.set_fact("change", change)
        return change

    @property
    def is_live(self) -> bool:
        """Whether this generation has caught up once, so that what it indexes from now is new."""
        return bool(self.get_fact("live"))

    def mark_live(self, generation: str) -> None:
        with self.transaction():
            if self.version.generation == generation:
                self.set_fact("live", True)

    @property
    def today(self) -> int:
        """The day of the latest read, so that an import of old views is judged as of then."""
        latest = self.one("SELECT max(day) FROM reading WHERE site='' AND topic=''")
        return int(latest or datetime.now(UTC).toordinal())

    def positions(self, stream: str) -> dict[int, int]:
        """Return the next offset to index in each partition of a stream."""
        return dict(self.all("SELECT part, next FROM positions WHERE stream=?", stream))

    def reset_if_stale(self, fingerprint: str) -> None:
        """Empty the store if it was built with other settings, or last caught up too long ago."""
        with self.transaction():
            same_settings = self.get_fact("recipe") == fingerprint
            if not same_settings or time.time() - self.get_fact("read") > STALE_SECONDS:
                for (table,) in self.all("SELECT name FROM sqlite_master WHERE type='table'"):
                    self.execute(f"DELETE FROM {table}")
                for index in self.folder.glob("*.usearch"):
                    index.unlink()
                self.set_fact("recipe", fingerprint)
                self.set_fact("generation", uuid.uuid4().hex)
                self.set_fact("read", time.time())

    @contextmanager
    def transaction(self, kind: str = "IMMEDIATE") -> Iterator[None]:
        self.sql.execute(f"BEGIN {kind}")
        with self.sql:
            yield
