"""Reads the documents of a discovery run, from a file or from a task's enriched stream."""

import asyncio
import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import datetime

import msgspec
from more_itertools import chunked

from tagwell.config.connections import open_log
from tagwell.config.home import Home
from tagwell.readers.records import task_text
from tagwell.readers.rows import BadRow, Row, read_rows
from tagwell.readers.sources import name_of
from tagwell.reporting import Reporter, printable
from tagwell.services.discovery.pseudo_labels import LiveModel
from tagwell_core.errors import TagwellError, TooLittleText
from tagwell_core.text import fold
from tagwell_models.classifiers.added_labels.classifier import is_unsure
from tagwell_models.classifiers.customer_requests import request_of
from tagwell_models.tasks import Task
from tagwell_streams.events import ENRICHED, Enriched
from tagwell_streams.intake.times import parse_time
from tagwell_trainers.data.examples import MAX_LISTED_LINES
from tagwell_trainers.discovery.corpus import Document

TIME_FIELDS = ("published_at", "date", "at", "updated_at")
MAX_REPORTED_TIMES = 3
BATCH_SIZE = 128


class FileDocuments:
    """Yields a document for every row, a bad one too, so the assignments line up with the file."""

    def __init__(self, file: str, task: Task, vertical: str | None, reporter: Reporter) -> None:
        self._file = file
        self._task = task
        self._vertical = vertical
        self._reporter = reporter
        self.bad_rows = 0
        self._bad_times = 0

    def __iter__(self) -> Iterator[Document]:
        wanted = list(dict.fromkeys(["text", *self._task.fields]))
        columns = [*wanted, "html", "id", "url", "vertical", *TIME_FIELDS]
        seen_columns: dict[str, None] = {}
        has_text = False
        for row in read_rows(self._file, columns):
            if isinstance(row, BadRow):
                self.bad_rows += 1
                self._reporter.notice(f"line {row.line}: {printable(row.cause)}")
                yield Document(row.line, "")
                continue
            seen_columns |= dict.fromkeys(
                list(row.values)[: 3 * MAX_LISTED_LINES - len(seen_columns)]
            )
            vertical = _vertical(row.values.get("vertical"))
            text = task_text(self._task, row) if self._vertical in (None, vertical) else ""
            has_text |= text is not None
            yield Document(_id(row), text or "", vertical, self._time(row))
        if seen_columns and not has_text:
            raise TagwellError(
                f"No row of {name_of(self._file)} has any of {', '.join(wanted)}. Its columns are "
                f"{printable(', '.join(seen_columns))}. Name the text's: --template '{{column}}'."
            )

    def _time(self, row: Row) -> datetime | None:
        try:
            return _time(row.values)
        except ValueError as error:
            self._bad_times += 1
            if self._bad_times <= MAX_REPORTED_TIMES:
                self._reporter.notice(
                    f"line {row.line} is left out of the topics over time: {printable(str(error))}"
                )
            return None


def stream_documents(
    home: Home, name: str, task: Task, vertical: str | None, kafka: str | None, abstained: bool
) -> Iterator[Document]:
    """Yield the task's records, of one vertical or all. `abstained` keeps only the unsure ones."""
    if task.stream is None:
        raise TagwellError(f"The task {name} has no stream. Give `tagwell discover` a file.")
    empty = True
    for event in latest_events(home, task.stream, kafka):
        empty = False
        record_vertical = _vertical(event.record.get("vertical"))
        tag = event.tags.get(name)
        if vertical in (None, record_vertical) and (
            not abstained or (tag and is_unsure(tag, task.precision))
        ):
            at = event.at
            # A company may have a `date` of any kind.
            with suppress(ValueError):
                at = _time(event.record) or at
            yield Document(event.key, task.render(event.record) or "", record_vertical, at)
    if empty:
        raise TooLittleText(
            f"{task.stream}.enriched has no records. Give a file, or --kafka HOST:PORT."
        )


def latest_events(home: Home, stream: str, kafka: str | None) -> Iterator[Enriched]:
    """Yield the latest revision of each record that is not deleted. The events wait on disk."""
    decoder = msgspec.json.Decoder(ENRICHED[stream])
    spans: dict[bytes | None, tuple[int, int]] = {}

    async def collect() -> None:
        async with open_log(home, kafka) as log:
            async for message in log.read(f"{stream}.enriched"):
                if message.value is None:
                    spans.pop(message.key, None)
                else:
                    start = spool.tell()
                    spans[message.key] = (start, spool.write(message.value))

    with tempfile.TemporaryFile(dir=home.path) as spool:
        asyncio.run(collect())
        spool.flush()
        for start, size in spans.values():
            yield decoder.decode(os.pread(spool.fileno(), size, start))


def only_unsure(documents: Iterable[Document], model: LiveModel, task: Task) -> Iterator[Document]:
    """Yield the documents, with the text taken out of those that the model is sure of."""
    for batch in chunked(documents, BATCH_SIZE):
        tags = model.tags([document.text for document in batch])
        for document, tag in zip(batch, tags, strict=True):
            yield document if is_unsure(tag, task.precision) else Document(document.id, "")


def only_requests(documents: Iterable[Document]) -> Iterator[Document]:
    """Yield the documents, with each conversation reduced to what the customer asked."""
    for document in documents:
        yield msgspec.structs.replace(document, text=request_of(document.text))


def _id(row: Row) -> str | int:
    candidates = (row.values.get("id"), row.values.get("url"), row.line)
    given = next(value for value in candidates if value is not None)
    return given if isinstance(given, str | int) else str(given)


def _vertical(value: object) -> str | None:
    return None if value is None else fold(str(value)) or None


def _time(record: dict[str, object]) -> datetime | None:
    return next((parse_time(record[field]) for field in TIME_FIELDS if record.get(field)), None)
