"""Enriches rows that a program gives as JSON objects, for the Python and HTTP APIs."""

from collections.abc import Sequence
from typing import Any

import msgspec

from tagwell.readers.cells import BadRow, Row
from tagwell.readers.column_names import ColumnNames
from tagwell.readers.objects import table_of, with_usual_keys
from tagwell.readers.records import as_record, stream_columns
from tagwell.services.enrich import Workspace, enrich_rows
from tagwell_core.errors import TagwellError
from tagwell_streams.intake.stage import listed_fields
from tagwell_streams.topics import INPUTS, check_stream

Objects = Sequence[dict[str, Any]]


async def enrich_objects(
    workspace: Workspace, stream: str, objects: Objects, source: str
) -> list[dict[str, Any]]:
    """Return each object's event, or its error with its number from 1.

    `source` names the rows in errors, and may be a `MappedFile`.
    """
    names = _names(workspace, stream, source, for_events=True)
    rows = with_usual_keys(_numbered(objects), names, source)
    records = [Row(row.line, as_record(stream, row)) for row in rows]
    events = []
    async for result in enrich_rows(workspace, stream, records):
        if isinstance(result, BadRow):
            events.append({"error": result.cause, "row": result.line})
        elif result.value is None:
            events.append({"key": (result.key or b"").decode(), "deleted": True})
        else:
            events.append(msgspec.json.decode(result.value))
    return events


async def object_columns(
    workspace: Workspace, stream: str, objects: Objects, source: str
) -> dict[str, list[Any]]:
    """Return the columns that `enrich --out` would add."""
    from tagwell.services.spreadsheets.enrich_sheet import added_columns

    names = _names(workspace, stream, source, for_events=False)
    table = table_of(_numbered(objects), names, source)
    if objects and not table.fields:
        raise TagwellError(
            f"None of the columns {', '.join(map(repr, table.headings[:20]))} is one of "
            f"{', '.join(names.expect)}. Name a field's column in `map`."
        )
    return await added_columns(workspace, stream, table)


def _numbered(objects: Objects) -> list[Row]:
    return [Row(number, values) for number, values in enumerate(objects, 1)]


def _names(workspace: Workspace, stream: str, source: str, *, for_events: bool) -> ColumnNames:
    check_stream(stream, INPUTS)
    settings = workspace.settings
    listed = listed_fields(stream, settings.tasks, settings.streams)
    return stream_columns(stream, source, listed, for_events=for_events)
