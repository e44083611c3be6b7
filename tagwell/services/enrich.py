"""Enriches rows in this process, with state of its own in the home folder."""

import logging
import os
from collections import Counter
from collections.abc import AsyncIterator, Iterable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, closing
from dataclasses import dataclass, replace
from datetime import UTC, datetime

import msgspec
from filelock import FileLock
from more_itertools import chunked

from tagwell.config.connections import embedded_file, find_cluster, open_log
from tagwell.config.home import Home
from tagwell.config.settings import Settings
from tagwell.readers.records import read_records
from tagwell.readers.rows import BadRow, Row
from tagwell.reporting import Reporter
from tagwell.services.bootstrap_models import OnDemandModels
from tagwell_core.errors import TagwellError
from tagwell_core.hashing import digest
from tagwell_models.interface import ModelClient
from tagwell_streams.accounts.directory import Directory
from tagwell_streams.events import DeadLetter
from tagwell_streams.intake.stage import listed_fields
from tagwell_streams.log import Log, Message, Origin, Output
from tagwell_streams.runtimes.embedded.database import Database
from tagwell_streams.runtimes.embedded.enricher import Enricher
from tagwell_streams.stages.base import Changes

logger = logging.getLogger(__name__)

BATCH_ROWS = 512
HTML_BATCH_ROWS = 32
"""For the streams whose rows may each hold a whole page."""
STREAMS_WITH_OPTIONAL_IDS = ("registrations", "page-views", "interactions")


@dataclass(frozen=True)
class Workspace:
    """The settings, models and state with which rows are enriched."""

    settings: Settings
    models: ModelClient
    database: Database
    directory: Directory
    """The companies that accounts are matched to."""

    def read_only(self) -> "Workspace":
        """Return a workspace that sees this one's state, and stores nothing."""
        return replace(self, database=_ReadOnlyDatabase(self.database))


class _ReadOnlyDatabase(Database):
    """Reads another database, and drops every write."""

    def __init__(self, database: Database) -> None:
        self._sql = database._sql

    async def append(self, outputs: Sequence[Output]) -> None:
        pass

    def finish(
        self, stream: str, batch: Sequence[Message], changes: Changes, outputs: Sequence[Output]
    ) -> None:
        pass


@asynccontextmanager
async def open_workspace(
    home: Home, stream: str, models: ModelClient | None = None
) -> AsyncIterator[Workspace]:
    """Open the state in the home folder for a stream's rows, once no other process is using it."""
    path = home.path / "enrich.db"
    with (
        FileLock(path.with_suffix(".lock")),
        closing(Database(path)) as database,
        closing(Directory(companies=home.path / "enrich.db.companies")) as directory,
    ):
        if stream == "registrations":
            await _index_companies(home, database, directory)
        yield Workspace(home.settings, models or OnDemandModels(home), database, directory)


async def _index_companies(home: Home, database: Database, directory: Directory) -> None:
    """Index the companies that `enrich` has seen, and those of the live stream if there is one."""
    kafka = os.environ.get("TAGWELL_KAFKA")
    async with AsyncExitStack() as stack:
        logs: list[Log] = [database]
        try:
            if find_cluster(home, kafka) or embedded_file(home).exists():
                logs.append(await stack.enter_async_context(open_log(home, kafka)))
        except TagwellError as error:
            logger.warning("No account is matched to a company of the live stream. %s", error)
        await directory.catch_up_companies(logs)


async def enrich_file(
    home: Home, stream: str, file: str, reporter: Reporter
) -> AsyncIterator[Output | BadRow]:
    """Yield the enriched events in the file's order, and a `BadRow` for each unusable row."""
    listed = listed_fields(stream, home.settings.tasks, home.settings.streams)
    async with open_workspace(home, stream) as workspace:
        records = reporter.counting(read_records(stream, file, listed), "rows")
        async for result in enrich_rows(workspace, stream, records):
            yield result


async def enrich_rows(
    workspace: Workspace, stream: str, records: Iterable[Row | BadRow]
) -> AsyncIterator[Output | BadRow]:
    """Yield the enriched events in the records' order, and a `BadRow` for each unusable one."""
    enricher = RowEnricher(workspace, stream)
    for rows in chunked(records, batch_rows(stream)):
        for result in await enricher.enrich(rows):
            for each in [result] if isinstance(result, BadRow) else result:
                yield each


def batch_rows(stream: str) -> int:
    return HTML_BATCH_ROWS if stream in ("pages", "page-views") else BATCH_ROWS


class RowEnricher:
    """Enriches the rows of one file, a batch at a time."""

    def __init__(self, workspace: Workspace, stream: str) -> None:
        settings = workspace.settings
        self._enricher = Enricher(
            workspace.database,
            settings.tasks,
            settings.streams,
            workspace.models,
            workspace.directory,
        )
        self._stream = stream
        self._time = datetime.now(UTC)
        self._seen: Counter[str] = Counter()

    async def enrich(self, rows: Sequence[Row | BadRow]) -> list[list[Output] | BadRow]:
        """Return each row's events, or why it has none."""
        messages = [self._message(row) for row in rows if isinstance(row, Row)]
        answers = iter(await self._enricher.enrich(self._stream, messages))
        results: list[list[Output] | BadRow] = []
        for row in rows:
            answer = row if isinstance(row, BadRow) else next(answers)
            if isinstance(answer, DeadLetter):
                answer = BadRow(row.line, answer.cause, answer.value or b"")
            results.append(answer)
        return results

    def _message(self, row: Row) -> Message:
        """Turn a row into a message, with the time and origin that a log would give it."""
        value = msgspec.json.encode(row.values)
        origin = Origin("file", 0, row.line)
        if self._stream in STREAMS_WITH_OPTIONAL_IDS and row.values.get("id") in (None, ""):
            # Its origin is its identity, which must hold when the file is read with more rows.
            name = f"row-{digest(msgspec.json.encode(row.values, order='sorted'))[:16]}"
            origin = Origin(name, 0, self._seen[name])
            self._seen[name] += 1
        return Message(origin, self._time, None, value)
