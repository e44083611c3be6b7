"""The API's handlers for a spreadsheet that is sent in the body. No file outlasts its request."""

import asyncio
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from litestar import Request, post
from litestar.params import FromPath, QueryParameter
from litestar.status_codes import HTTP_200_OK

from tagwell.config.connections import open_log, remote_models
from tagwell.config.home import Home
from tagwell.console.access import CHANGES_NOTHING
from tagwell.console.context import Context
from tagwell.console.request_thread import run_while_connected
from tagwell.console.wording import plain_words
from tagwell.readers.column_names import MappedFile, parse_mappings
from tagwell.readers.sources import suffix_of
from tagwell.reporting import Reporter
from tagwell.services.live_workspace import LiveWorkspace
from tagwell.services.spreadsheets.column_check import ColumnCheck, check_columns
from tagwell.services.spreadsheets.enrich_sheet import enrich_sheet, open_sheet
from tagwell_core.errors import TagwellError
from tagwell_models.serving.guards import RequestRefused

TIMEOUT_MINUTES = 15
KNOWN_SUFFIXES = (".csv", ".tsv", ".json", ".jsonl", ".ndjson")
"""The suffixes that decide how a file is read. Other formats are known by their first bytes."""
Stream = FromPath[Literal["registrations", "companies", "pages"]]
FileName = Annotated[str, QueryParameter(description="The file's name, for its suffix.")]
Mappings = Annotated[list[str] | None, QueryParameter(description="FIELD=COLUMN.")]


class TaskShare(msgspec.Struct, frozen=True):
    """How many rows had something for a task to read, and how many of those it answered."""

    task: str
    with_value: int
    answered: int


class RowError(msgspec.Struct, frozen=True):
    line: int
    cause: str


class TaggedSheet(msgspec.Struct, frozen=True):
    """A table with Tagwell's columns, and what came of its rows."""

    rows: int
    bad_rows: int
    first_bad_rows: list[RowError]
    tasks: list[TaskShare]
    file: bytes


@post("/sheets/{stream:str}/columns", status_code=HTTP_200_OK, opt=CHANGES_NOTHING)
async def sheet_columns(
    request: Request[Any, Any, Any], context: Context, stream: Stream, name: FileName = ""
) -> ColumnCheck:
    """Return the columns of the table in the body, and the field that each would be read as."""
    body = await request.body()
    settings = _with_current_tasks(context.home).settings

    def check() -> ColumnCheck:
        with _saved(body, name) as path:
            found = check_columns(settings, stream, str(path))
            problem = found.problem and _reworded(found.problem, path)
        return msgspec.structs.replace(found, problem=problem)

    async with context.column_check_lock:
        return await asyncio.to_thread(check)


@post("/sheets/{stream:str}", status_code=HTTP_200_OK, opt=CHANGES_NOTHING)
async def tag_sheet(
    request: Request[Any, Any, Any],
    context: Context,
    stream: Stream,
    name: FileName = "",
    map: Mappings = None,
    format: Annotated[Literal["xlsx", "csv", "parquet"], QueryParameter()] = "xlsx",
) -> TaggedSheet:
    """Return the table in the body with Tagwell's columns, in base64. Nothing is stored."""
    body = await request.body()
    columns = parse_mappings(map or ())
    if await context.models.describe() is None:
        raise RequestRefused(503, "The model server is not running, or is still starting.")
    home = _with_current_tasks(context.home)

    async def tag() -> TaggedSheet:
        with _saved(body, name) as path:
            source = MappedFile.of(path, columns)
            out = path.with_name(f"tagged.{format}")
            return await _tag(home, context.kafka, stream, source, out)

    async with context.sheet_lock:
        return await run_while_connected(request, tag)


async def _tag(home: Home, kafka: str | None, stream: str, source: str, out: Path) -> TaggedSheet:
    table = open_sheet(home.settings, stream, source)
    try:
        async with (
            asyncio.timeout(60 * TIMEOUT_MINUTES),
            open_log(home, kafka) as log,
            remote_models(home) as models,
        ):
            workspace = await LiveWorkspace(log, models).current(home.settings, stream)
            summary = await enrich_sheet(workspace, stream, table, out, Reporter())
    except TimeoutError:
        cause = f"The file was not tagged within {TIMEOUT_MINUTES} minutes. Split it."
        raise RequestRefused(503, cause) from None
    return TaggedSheet(
        rows=summary.rows,
        bad_rows=summary.bad_rows,
        first_bad_rows=[RowError(row.line, row.cause) for row in summary.first_bad_rows],
        tasks=[
            TaskShare(task, with_value, summary.answered[task])
            for task, with_value in summary.with_value.items()
        ],
        file=await asyncio.to_thread(out.read_bytes),
    )


def _with_current_tasks(home: Home) -> Home:
    """Return the home with its tasks as they are now, since they may change during the work."""
    return home.with_tasks(dict(home.settings.tasks.items()))


@contextmanager
def _saved(body: bytes, name: str) -> Iterator[Path]:
    """Hold the body as a file in a private folder, whose path no error shows."""
    suffix = suffix_of(name)
    with tempfile.TemporaryDirectory(prefix="tagwell-sheet-") as folder:
        path = Path(folder) / f"upload{suffix if suffix in KNOWN_SUFFIXES else ''}"
        path.write_bytes(body)
        try:
            yield path
        except TagwellError as error:
            raise TagwellError(_reworded(str(error), path)) from None


def _reworded(message: str, path: Path) -> str:
    return plain_words(message.replace(str(path), "The file"), path.parent)


HANDLERS = [sheet_columns, tag_sheet]
