"""Enriches the rows of a file in this process, with state of its own in the home folder."""

from collections import Counter
from contextlib import closing
from datetime import UTC, datetime

import msgspec
from filelock import FileLock
from more_itertools import chunked

from tagwell.cli.terminal import counting, emit_event, printable, say
from tagwell.config.home import Home
from tagwell.readers.records import read_records
from tagwell.readers.rows import BadRow, Row
from tagwell.services.bootstrap_models import OnDemandModels
from tagwell_core.hashing import digest
from tagwell_streams.events import DeadLetter
from tagwell_streams.intake.stage import listed_fields
from tagwell_streams.log import Message, Origin
from tagwell_streams.runtimes.embedded.database import Database
from tagwell_streams.runtimes.embedded.enricher import Enricher

BATCH_ROWS = 32


async def enrich_file(home: Home, stream: str, file: str) -> bool:
    """Print the events and name the bad rows. Returns whether every row was good."""
    path, settings, all_good = home.path / "enrich.db", home.settings, True
    stamp = _Stamper(stream)
    listed = listed_fields(stream, settings.tasks, settings.streams)
    with FileLock(path.with_suffix(".lock")), closing(Database(path)) as database:
        enricher = Enricher(database, settings.tasks, settings.streams, OnDemandModels(home))
        for rows in chunked(counting(read_records(stream, file, listed), "rows"), BATCH_ROWS):
            messages = [stamp(row) for row in rows if isinstance(row, Row)]
            answers = iter(await enricher.enrich(stream, messages))
            for row in rows:
                answer = row if isinstance(row, BadRow) else next(answers)
                if isinstance(answer, BadRow | DeadLetter):
                    say(f"line {row.line}: {printable(answer.cause)}")
                    all_good = False
                else:
                    for output in answer:
                        emit_event(output.key, output.value)
    return all_good


class _Stamper:
    """Gives each row the time and origin that a log would."""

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
