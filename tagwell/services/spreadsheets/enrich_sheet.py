"""Writes a table again with Tagwell's columns, keeping every row and cell in its place."""

import pickle
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from pathlib import Path
from typing import IO, Any

import pyarrow as pa
from more_itertools import chunked

from tagwell.config.settings import Settings
from tagwell.readers.cells import BadRow, Cells
from tagwell.readers.records import stream_columns
from tagwell.readers.rows import open_table
from tagwell.readers.tables import Table
from tagwell.reporting import Reporter
from tagwell.services.enrich import Workspace, batch_rows
from tagwell.services.spreadsheets.content import ContentTagger
from tagwell.services.spreadsheets.registrations import RegistrationTagger
from tagwell.services.spreadsheets.tagger import TaggedRows, Tagger
from tagwell.writers.flat_events import tasks_of
from tagwell.writers.tables import EMPTY_LINE, check_output, open_table_writer
from tagwell_core.errors import TagwellError
from tagwell_streams.intake.stage import listed_fields

REGISTRATION_BATCH_ROWS = 4096
"""More would fill the forward passes better, but the progress bar would stand still for long."""
MAX_LISTED_BAD_ROWS = 20


@dataclass
class SheetSummary:
    """What came of a table's rows. Empty rows are not counted."""

    rows: int = 0
    bad_rows: int = 0
    first_bad_rows: list[BadRow] = field(default_factory=list)
    with_value: Counter[str] = field(default_factory=Counter)
    """For each task, the rows that had something for it to read."""
    answered: Counter[str] = field(default_factory=Counter)
    replaced_columns: list[str] = field(default_factory=list)
    """The table's columns from an earlier run, which are written anew."""

    def add(self, table: Table, rows: Sequence[Cells], tagged: TaggedRows) -> None:
        self.rows += sum(map(table.is_data, rows))
        for name, answers in tagged.answers.items():
            given = list(filter(None, answers))
            self.with_value[name] += len(given)
            self.answered[name] += sum(answer.id is not None for answer in given)
        for row, error in zip(rows, tagged.errors, strict=True):
            if error:
                self.bad_rows += 1
                if self.bad_rows <= MAX_LISTED_BAD_ROWS:
                    self.first_bad_rows.append(BadRow(row.line, error, b""))


def open_sheet(settings: Settings, stream: str, file: str) -> Table:
    """Open a file as a table of a stream's records. Its `columns` say what is read as what."""
    listed = listed_fields(stream, settings.tasks, settings.streams)
    table = open_table(file, stream_columns(stream, file, listed, for_events=False))
    if not table.headings:
        raise TagwellError(f"{table.name} has no header and no rows.")
    return table


async def enrich_sheet(
    workspace: Workspace, stream: str, table: Table, out: Path, reporter: Reporter
) -> SheetSummary:
    """Write the table with Tagwell's columns after its own. A bad row keeps its cells too."""
    check_output(out, table.name)
    tagger = _tagger(workspace, stream, table)
    summary = SheetSummary()
    width = len(table.headings)
    batches = 0
    # Accounts and the widest row are known only at the end, so the rows wait on disk till then.
    with tempfile.TemporaryFile(dir=out.parent) as spool:
        with reporter.progress("Tagging", table.last_line) as reach:
            for rows in _batches(stream, table):
                tagged = await tagger.tag(rows)
                summary.add(table, rows, tagged)
                cells = [_written_cells(row, len(table.headings)) for row in rows]
                width = max(width, *map(len, cells))
                pickle.dump((cells, tagged), spool)
                batches += 1
                reach(rows[-1].line)
            await tagger.finish()
        spool.seek(0)
        with reporter.progress("Writing", batches) as reach:
            for written in _write(tagger, spool, batches, width, out):
                reach(written)
    summary.replaced_columns = [name for name, _ in tagger.fields if name in table.headings]
    return summary


async def added_columns(workspace: Workspace, stream: str, table: Table) -> dict[str, list[Any]]:
    """Return the values of the columns that `enrich_sheet` would add to a table."""
    tagger = _tagger(workspace, stream, table)
    batches = [await tagger.tag(rows) for rows in _batches(stream, table)]
    await tagger.finish()
    added: dict[str, list[Any]] = {name: [] for name, _ in tagger.fields}
    for tagged in batches:
        for (name, _), values in zip(tagger.fields, tagger.columns(tagged), strict=True):
            added[name] += values
    return added


def _tagger(workspace: Workspace, stream: str, table: Table) -> Tagger:
    if stream == "labels":
        raise TagwellError("Labels have no columns to add. Give them as events, with no table out.")
    tasks = tasks_of(stream, workspace.settings.tasks)
    if stream == "registrations":
        return RegistrationTagger(table, tasks, workspace)
    return ContentTagger(table, tasks, workspace, stream)


def _batches(stream: str, table: Table) -> Iterator[list[Cells]]:
    size = REGISTRATION_BATCH_ROWS if stream == "registrations" else batch_rows(stream)
    return chunked(table.rows, size)


def _written_cells(row: Cells, width: int) -> list[Any]:
    """Return a row's cells, without any empty ones past the header's end."""
    cells = row.typed or row.cells
    while len(cells) > width and cells[-1] in (None, ""):
        cells = cells[:-1]
    return cells


def _write(tagger: Tagger, spool: IO[bytes], batches: int, width: int, out: Path) -> Iterator[int]:
    """Write the spooled batches, and yield how many are done after each."""
    table = tagger.table
    headings = table.headings + [""] * (width - len(table.headings))
    types = table.types or [pa.string()] * width
    added = dict(tagger.fields)
    kept = [index for index, heading in enumerate(headings) if heading not in added]
    schema = pa.schema([*((headings[index], types[index]) for index in kept), *tagger.fields])
    with open_table_writer(out, schema) as write:
        for done in range(1, batches + 1):
            cells, tagged = pickle.load(spool)
            if table.is_text:
                cells = [row or [EMPTY_LINE] for row in cells]
            columns = list(zip_longest(*cells))
            columns += [(None,) * len(cells)] * (width - len(columns))
            write([*(columns[index] for index in kept), *tagger.columns(tagged)])
            yield done
