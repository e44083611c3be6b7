"""The crawl frontier stores what the fetcher knows of each page, and which to fetch next."""

import sqlite3
import time
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from tagwell_core.sqlite import open_versioned

FORMAT = 2
MAX_WAITING = 10_000
"""The limit on one site's queued views, since anyone can report a view of any URL on it."""
VIEWED = 0
LISTED = 1
"""The ranks in the queue. A viewed page is fetched before one that a sitemap lists."""
MAX_FAILURES = 5
FIRST_RETRY_SECONDS = 30
TABLES = """
CREATE TABLE positions (stream TEXT, part INTEGER, next INTEGER, PRIMARY KEY (stream, part));
-- `rank` is null unless the page waits. `theirs` is a page that a producer sends.
-- `listed` is the page's date in a sitemap, '' if it has none there, and null if it is in none.
CREATE TABLE pages (
    url TEXT PRIMARY KEY, host TEXT, theirs INTEGER DEFAULT 0, rank INTEGER, due REAL,
    failures INTEGER DEFAULT 0, fetched REAL, listed TEXT, etag TEXT, modified TEXT, digest TEXT,
    request_url TEXT
) WITHOUT ROWID;
CREATE INDEX waiting ON pages (host, rank, due) WHERE rank IS NOT NULL;
"""
FROM_FORMAT_1 = """
BEGIN; ALTER TABLE pages ADD COLUMN request_url TEXT; PRAGMA user_version = 2; COMMIT;
"""


class Link(NamedTuple):
    url: str
    """The page's key, in which the query is sorted."""
    request_url: str
    """The same, with the query in the site's order. The site's robots.txt is written for that."""

    @property
    def host(self) -> str:
        return self.url.split("/", 3)[2]


class FrontierEntry(NamedTuple):
    url: str
    request_url: str
    etag: str | None = None
    modified: str | None = None
    digest: str | None = None
    """The digest of the HTML that was last published."""


class Frontier:
    """A SQLite queue of pages. Changes that the streams cause are committed by `advance`."""

    def __init__(self, path: Path) -> None:
        with closing(sqlite3.connect(path)) as sql:
            if sql.execute("PRAGMA user_version").fetchone()[0] == 1:
                sql.executescript(FROM_FORMAT_1)
        self.sql = open_versioned(path, FORMAT, TABLES)
        self.sql.isolation_level = "DEFERRED"
        self.sql.execute("PRAGMA synchronous = NORMAL")

    def positions(self, stream: str) -> dict[int, int]:
        return dict(self.sql.execute("SELECT part, next FROM positions WHERE stream=?", [stream]))

    def advance(self, stream: str, positions: dict[int, int]) -> None:
        """Record how far a stream has been read, and commit what its messages changed."""
        rows = ((stream, *position) for position in positions.items())
        self.sql.executemany("REPLACE INTO positions VALUES (?, ?, ?)", rows)
        self.sql.commit()

    def rewind(self, stream: str) -> None:
        """Forget how far the stream was read."""
        with self.sql:
            self.sql.execute("DELETE FROM positions WHERE stream=?", [stream])

    def leave_to_producer(self, url: str) -> None:
        """Never fetch this page, since a producer sends it or has deleted it."""
        self.sql.execute("REPLACE INTO pages (url, theirs) VALUES (?, 1)", [url])

    def add_viewed(self, host: str, links: Iterable[Link], refetch_seconds: float) -> None:
        """Queue viewed pages, unless they were fetched within `refetch_seconds`."""
        now = time.time()
        count_queued = "SELECT count(*) FROM pages WHERE host=? AND rank=?"
        free_slots = MAX_WAITING - self.sql.execute(count_queued, [host, VIEWED]).fetchone()[0]
        for link in links:
            if free_slots > 0:
                free_slots -= self.sql.execute(
                    "INSERT INTO pages (url, host, rank, due, request_url) "
                    "VALUES (?1, ?2, ?3, ?4, ?6) "
                    "ON CONFLICT DO UPDATE SET rank=?3, due=?4, request_url=?6 "
                    "WHERE NOT theirs AND rank IS NOT ?3 AND (fetched IS NULL OR fetched < ?5)",
                    [link.url, host, VIEWED, now, now - refetch_seconds, link.request_url],
                ).rowcount

    def add_listed(self, entries: Iterable[tuple[Link, str | None]]) -> None:
        """Queue the pages of a sitemap that are new or have another date."""
        with self.sql:
            self.sql.executemany(
                "INSERT INTO pages (url, host, listed, rank, due, request_url) "
                "VALUES (?1, ?2, ?3, ?4, 0, ?5) "
                "ON CONFLICT DO UPDATE SET listed=?3, rank=coalesce(rank, ?4), request_url=?5 "
                "WHERE NOT theirs AND listed IS NOT ?3",
                (
                    (link.url, link.host, changed or "", LISTED, link.request_url)
                    for link, changed in entries
                ),
            )

    def next_due(self, host: str) -> FrontierEntry | None:
        """Return the page of a host to fetch now, if there is one."""
        row = self.sql.execute(
            "SELECT url, coalesce(request_url, url), etag, modified, digest FROM pages "
            "WHERE host=? AND rank IS NOT NULL AND due <= ? ORDER BY rank, due LIMIT 1",
            [host, time.time()],
        ).fetchone()
        return row and FrontierEntry(*row)

    def is_listed(self, url: str) -> bool:
        """Return whether one of the site's sitemaps has listed the page."""
        query = "SELECT 1 FROM pages WHERE url=? AND listed IS NOT NULL"
        return self.sql.execute(query, [url]).fetchone() is not None

    def is_left_to_producer(self, url: str) -> bool:
        return bool(self.sql.execute("SELECT theirs FROM pages WHERE url=?", [url]).fetchone()[0])

    def mark_done(self, page: FrontierEntry) -> None:
        """Take a page off the queue, and keep its validators for a conditional request."""
        with self.sql:
            self.sql.execute(
                "UPDATE pages SET etag=?2, modified=?3, digest=?4, fetched=?5, rank=NULL, "
                "failures=0 WHERE url=?1",
                [page.url, page.etag, page.modified, page.digest, time.time()],
            )

    def mark_failed(self, page: FrontierEntry) -> None:
        """Put a page off with exponential backoff. After MAX_FAILURES it waits for another view."""
        with self.sql:
            self.sql.execute(
                "UPDATE pages SET due = ? + (? << 2 * min(failures, ?3)), failures = failures + 1, "
                "rank = iif(failures < ?3, rank, NULL) WHERE url=?4",
                [time.time(), FIRST_RETRY_SECONDS, MAX_FAILURES, page.url],
            )
