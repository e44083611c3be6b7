"""tagwell enrich"""

import asyncio
import gc
import os
import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tagwell.cli.options import OUT_FORMATS, File, InputStream
from tagwell.cli.terminal import TERMINAL, emit_event, say
from tagwell.reporting import printable
from tagwell_core.plurals import counted

if TYPE_CHECKING:
    from tagwell.readers.tables import Table
    from tagwell.services.spreadsheets.enrich_sheet import SheetSummary
    from tagwell_models.tasks import Task

GC_THRESHOLD = 200_000
"""By default, looking for cycles among rows that have none takes a quarter of their time."""


def enrich(
    stream: InputStream,
    file: File,
    out: Annotated[
        Path | None,
        typer.Option(
            "--out", "-o", metavar="OUT", help=f"Write the table with tags added: {OUT_FORMATS}"
        ),
    ] = None,
) -> None:
    """Tag a file's rows: print their events in order, or write a table. Needs no services."""
    from tagwell_streams.topics import INPUTS, check_stream

    check_stream(stream, INPUTS)
    bad_rows = asyncio.run(_write_table(stream, file, out) if out else _print_events(stream, file))
    if bad_rows:
        raise typer.Exit(1)


async def _print_events(stream: str, file: str) -> int:
    """Print each row's event, and return the number of bad rows."""
    from tagwell.config.home import Home
    from tagwell.readers.rows import BadRow
    from tagwell.services.enrich import enrich_file

    bad_rows = 0
    async for result in enrich_file(Home.open(), stream, file, TERMINAL):
        if isinstance(result, BadRow):
            say(f"line {result.line}: {printable(result.cause)}")
            bad_rows += 1
        else:
            emit_event(result.key, result.value)
    return bad_rows


async def _write_table(stream: str, file: str, out: Path) -> int:
    """Write the table with its tags, and return the number of bad rows."""
    from tagwell.config.home import Home
    from tagwell.services.enrich import open_workspace
    from tagwell.services.spreadsheets.enrich_sheet import enrich_sheet, open_sheet
    from tagwell.writers.tables import check_output

    check_output(out, file)
    gc.set_threshold(GC_THRESHOLD)
    if stream == "registrations":
        # Between batches of short values, the tokenizer's threads spin for longer than they work.
        os.environ.setdefault("TOKENIZERS_PARALLELISM", "false")
    home = Home.open()
    table = open_sheet(home.settings, stream, file)
    _describe_table(table)
    async with open_workspace(home, stream) as workspace:
        summary = await enrich_sheet(workspace, stream, table, out, TERMINAL)
    _describe_result(summary, out, table, home.settings.tasks)
    return summary.bad_rows


def _describe_table(table: "Table") -> None:
    if table.sheet:
        say(f"Only the sheet {table.sheet!r} is read and written.")
    if table.title_rows:
        say(f"Title rows above the header, which are left out: {table.title_rows}.")
    say(table.describe_columns())


def _describe_result(
    summary: "SheetSummary", out: Path, table: "Table", tasks: Mapping[str, "Task"]
) -> None:
    for row in summary.first_bad_rows:
        say(f"line {row.line}: {printable(row.cause)}")
    if summary.replaced_columns:
        say(f"The {len(summary.replaced_columns)} tagwell_ columns of an earlier run are replaced.")
    say(f"Wrote {counted(summary.rows, 'row')} to {out}.")
    if summary.bad_rows:
        say(f"{summary.bad_rows:,} of them can't be tagged. The column tagwell_error says why.")
    width = max(map(len, summary.with_value), default=0)
    for task, total in summary.with_value.items():
        answered = summary.answered[task]
        if total:
            share = answered * 100 // total
            say(f"  {task:{width}}  {share:3}% answered ({answered:,} of {total:,} with a value)")
        else:
            say(f"  {task:{width}}  {_why_no_value(tasks[task], table)}")


def _why_no_value(task: "Task", table: "Table") -> str:
    from tagwell_models.tasks import CONTEXT_FIELDS

    fields = [field for field in task.fields if field not in CONTEXT_FIELDS]
    if not fields or table.fields.keys() & fields:
        return "no row has a value"
    return f"no column was found: name one with --map {shlex.quote(f'{fields[0]}=COLUMN')}"
