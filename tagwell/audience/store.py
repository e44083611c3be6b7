"""The read store is a SQLite file that any process can bring up to date from the streams."""

import time
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from tagwell_core.errors import TagwellError
from tagwell_core.sqlite import open_versioned
from tagwell_streams.topics import TOMBSTONE_DAYS

FORMAT = 2
STALE_SECONDS = (TOMBSTONE_DAYS - 1) * 24 * 3600
"""A store that is further behind may have missed a tombstone."""
TABLES_OF_FORMAT_1 = """
CREATE TABLE facts (name TEXT PRIMARY KEY, value);
CREATE TABLE positions (stream TEXT, part INTEGER, next INTEGER, PRIMARY KEY (stream, part));

-- A removed profile leaves its id and `change`, from which cached columns learn of it.
CREATE TABLE profiles (
    id INTEGER PRIMARY KEY, visitor TEXT UNIQUE, account INTEGER, change INTEGER, event BLOB
);
CREATE INDEX profiles_by_change ON profiles (change);
CREATE INDEX profiles_by_account ON profiles (account) WHERE account IS NOT NULL;
CREATE TABLE terms (
    term TEXT, profile INTEGER, value REAL, PRIMARY KEY (term, profile)
) WITHOUT ROWID;
-- The site '' counts all sites, and the topic '' every read.
CREATE TABLE reading (
    day INTEGER, site TEXT, topic TEXT, reads INTEGER, capped INTEGER,
    PRIMARY KEY (site, topic, day)
) WITHOUT ROWID;
CREATE TABLE publishing (
    day INTEGER, site TEXT, topic TEXT, pages INTEGER, PRIMARY KEY (site, topic, day)
) WITHOUT ROWID;

CREATE TABLE accounts (
    id INTEGER PRIMARY KEY, key TEXT UNIQUE, name TEXT, spelling TEXT, company TEXT, people INTEGER
);
CREATE INDEX accounts_by_spelling ON accounts (spelling);
CREATE INDEX accounts_by_company ON accounts (company);
CREATE TABLE company_terms (term TEXT, company TEXT, PRIMARY KEY (term, company)) WITHOUT ROWID;
CREATE INDEX company_terms_by_company ON company_terms (company);

-- `text` is kept only until the page has its vector.
CREATE TABLE pages (
    id INTEGER PRIMARY KEY, url TEXT UNIQUE, site TEXT, title TEXT, day INTEGER, topics TEXT,
    entities TEXT, digest TEXT, text TEXT, vector INTEGER UNIQUE
);
CREATE INDEX pages_to_embed ON pages (id) WHERE text IS NOT NULL;
-- Here and in `publishing`, an entity is the topic 'entity=ID'.
CREATE TABLE page_topics (
    topic TEXT, day INTEGER, page INTEGER, site TEXT, PRIMARY KEY (topic, day, page)
) WITHOUT ROWID;
CREATE TABLE entities (id TEXT PRIMARY KEY, name TEXT, folded TEXT, pages INTEGER) WITHOUT ROWID;
CREATE INDEX entities_by_pages ON entities (pages);
CREATE INDEX entities_by_name ON entities (folded);
CREATE TABLE vectors (id INTEGER PRIMARY KEY AUTOINCREMENT, vector BLOB);
CREATE TABLE dropped_vectors (id INTEGER PRIMARY KEY, vector INTEGER);

-- What tasks are unsure of. `key` is set where a correction must name the record, not its text.
CREATE TABLE doubts (
    id TEXT PRIMARY KEY, task TEXT, text TEXT, key TEXT, records INTEGER
) WITHOUT ROWID;
CREATE INDEX doubts_by_records ON doubts (task, records);
CREATE TABLE doubted (
    stream TEXT, key TEXT, doubt TEXT, PRIMARY KEY (stream, key, doubt)
) WITHOUT ROWID;
CREATE TABLE doubt_counts (task TEXT PRIMARY KEY, doubts INTEGER);
CREATE TRIGGER doubt_added AFTER INSERT ON doubts BEGIN
    INSERT INTO doubt_counts VALUES (new.task, 1) ON CONFLICT DO UPDATE SET doubts = doubts + 1;
END;
CREATE TRIGGER doubt_settled AFTER DELETE ON doubts BEGIN
    UPDATE doubt_counts SET doubts = doubts - 1 WHERE task = old.task;
END;
"""
ADDED_IN_FORMAT_2 = """
ALTER TABLE doubts ADD COLUMN doubt REAL DEFAULT 1;
DROP INDEX doubts_by_records;
CREATE INDEX doubts_by_weight ON doubts (task, records * doubt);
CREATE TABLE audit_sample (
    model TEXT, id TEXT, stream TEXT, key TEXT, by_key INTEGER, text TEXT, labels BLOB
);
CREATE UNIQUE INDEX audit_sample_by_id ON audit_sample (model, id);
CREATE INDEX audit_sample_by_record ON audit_sample (stream, key);
"""


class StoreRebuilt(TagwellError):
    """Another process has emptied the store, as one does after a change of the settings."""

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
        tables = TABLES_OF_FORMAT_1 + ADDED_IN_FORMAT_2
        self.sql = open_versioned(folder / "store.db", FORMAT, tables, {1: ADDED_IN_FORMAT_2})
        # A lost transaction is read from the streams again.
        for pragma in ("synchronous = NORMAL", "cache_size = -65536"):
            self.sql.execute(f"PRAGMA {pragma}")

    def close(self) -> None:
        self.sql.close()

    def one(self, query: str, *values: object) -> Any:
        """Return the first column of the first row, or None if there is no row."""
        rows = self.all(query, *values)
        return rows[0][0] if rows else None

    def all(self, query: str, *values: object) -> list[Any]:
        """Return every row. A list or a set is bound as JSON, for use with `json_each(?)`."""
        bound = [
            msgspec.json.encode(value).decode() if isinstance(value, list | set) else value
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
        return StoreVersion(self.get_fact("generation"), self.get_fact("change") or 0)

    @property
    def today(self) -> int:
        """The day of the latest read, so that an import of old views is judged as of then."""
        return int(self.one("SELECT max(day) FROM reading WHERE site='' AND topic=''") or 1)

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
