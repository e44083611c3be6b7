"""Enriches the rows of a file in this process, with state of its own in the home folder."""

from collections import Counter
from collections.abc import AsyncIterator
from contextlib import closing
from datetime import UTC, datetime

import msgspec
from filelock import FileLock
from more_itertools import chunked

from tagwell.config.home import Home
from tagwell.readers.records import read_records
from tagwell.readers.rows import BadRow, Row
from tagwell.reporting import Reporter
from tagwell.services.bootstrap_models import OnDemandModels
from tagwell_core.hashing import digest
from tagwell_streams.events import DeadLetter
from tagwell_streams.intake.stage import listed_fields
from tagwell_streams.log import Message, Origin, Output
from tagwell_streams.runtimes.embedded.database import Database
from tagwell_streams.runtimes.embedded.enricher import Enricher

BATCH_ROWS = 512
HTML_BATCH_ROWS = 32
"""For the streams whose rows may each hold a whole page."""


async def enrich_file(
    home: Home, stream: str, file: str, reporter: Reporter
) -> AsyncIterator[Output | BadRow]:
    """Yield the enriched events in the file's order, and a `BadRow` for each unusable row."""
    path = home.path / "enrich.db"
    settings = home.settings
    to_message = _MessageFactory(stream)
    listed = listed_fields(stream, settings.tasks, settings.streams)
    with FileLock(path.with_suffix(".lock")), closing(Database(path)) as database:
        enricher = Enricher(database, settings.tasks, settings.streams, OnDemandModels(home))
        records = reporter.counting(read_records(stream, file, listed), "rows")
        size = HTML_BATCH_ROWS if stream in ("pages", "page-views") else BATCH_ROWS
        for rows in chunked(records, size):
            messages = [to_message(row) for row in rows if isinstance(row, Row)]
            results = iter(await enricher.enrich(stream, messages))
            for row in rows:
                if isinstance(row, BadRow):
                    yield row
                    continue
                result = next(results)
                if isinstance(result, DeadLetter):
                    yield BadRow(row.line, result.cause, result.value or b"")
                else:
                    for output in result:
                        yield output


class _MessageFactory:
    """Turns each row into a message, with the time and origin that a log would give it."""

    def __init__(self, stream: str) -> None:
        self._stream = stream
        self._time = datetime.now(UTC)
        self._seen: Counter[str] = Counter()

    def __call__(self, row: Row) -> Message:
        value = msgspec.json.encode(row.values)
        origin = Origin("file", 0, row.line)
        if self._stream in ("registrations", "page-views") and row.values.get("id") in (None, ""):
            # Its origin is its identity, which must hold when the file is read with more rows.
            name = f"row-{digest(msgspec.json.encode(row.values, order='sorted'))[:16]}"
            origin = Origin(name, 0, self._seen[name])
            self._seen[name] += 1
        return Message(origin, self._time, None, value)
