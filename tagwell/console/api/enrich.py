"""The API's handler that enriches rows at once, and stores nothing."""

import asyncio
from typing import Annotated, Any, Literal

from litestar import Request, post
from litestar.params import FromPath, QueryParameter
from litestar.status_codes import HTTP_200_OK

from tagwell.console.access import CHANGES_NOTHING
from tagwell.console.context import Context
from tagwell.readers.column_names import MappedFile, parse_mappings
from tagwell.readers.objects import split_json
from tagwell.services.enrich_objects import enrich_objects, object_columns
from tagwell.services.live_workspace import LiveWorkspace
from tagwell_models.serving.guards import RequestRefused
from tagwell_streams.intake import inputs
from tagwell_streams.topics import INPUTS

STREAMS = [stream for stream in INPUTS if stream != "labels"]
MAX_ROWS = 1000
TIMEOUT_SECONDS = 300


@post("/enrich/{stream:str}", status_code=HTTP_200_OK, opt=CHANGES_NOTHING)
async def enrich(
    request: Request[Any, Any, Any],
    context: Context,
    stream: FromPath[str],
    map: Annotated[list[str] | None, QueryParameter(description="FIELD=KEY.")] = None,
    id_source: Annotated[str | None, QueryParameter(description="Whose ids they are.")] = None,
    format: Annotated[
        Literal["events", "columns"],
        QueryParameter(description="With `columns`, the cells that a table would gain."),
    ] = "events",
) -> list[dict[str, Any]]:
    """Return the enriched event of each row in the body. Nothing is stored.

    The body is one of the stream's messages, an array of them or JSON Lines.
    """
    if stream not in STREAMS:
        raise RequestRefused(404, f"{stream[:80]!r} is not one of {', '.join(STREAMS)}.")
    body = await request.body()
    rows = await asyncio.to_thread(_parse_rows, body)
    source = MappedFile.of("The body", parse_mappings(map or ()), id_source)
    if await context.models.describe() is None:
        raise RequestRefused(503, "The model server is not running, or is still starting.")
    # The tasks may change while the request waits for the models.
    home = context.home.with_tasks(dict(context.home.settings.tasks.items()))
    if "live_workspace" not in request.app.state:
        request.app.state.live_workspace = LiveWorkspace(context.log, context.models)
    try:
        async with asyncio.timeout(TIMEOUT_SECONDS):
            workspace = await request.app.state.live_workspace.current(home.settings, stream)
            if format == "columns":
                columns = await object_columns(workspace, stream, rows, source)
                cells = zip(*columns.values(), strict=True)
                return [dict(zip(columns, row, strict=True)) for row in cells]
            events = await enrich_objects(workspace, stream, rows, source)
    except TimeoutError:
        raise RequestRefused(503, "The model server is too busy. Send fewer rows.") from None
    if len(events) == 1 and "error" in events[0] and not body.lstrip().startswith(b"["):
        raise RequestRefused(400, events[0]["error"])
    return events


def _parse_rows(body: bytes) -> list[dict[str, Any]]:
    try:
        items = split_json(body)
    except ValueError as error:
        raise RequestRefused(400, f"The body is not valid JSON: {error}.") from None
    if len(items) > MAX_ROWS:
        raise RequestRefused(413, f"The body has {len(items):,} rows. Send at most {MAX_ROWS:,}.")
    rows = []
    for number, item in enumerate(items, 1):
        try:
            rows.append(inputs.parse(bytes(item)))
        except inputs.Invalid as cause:
            status = 413 if len(item) > inputs.MAX_BYTES else 400
            raise RequestRefused(status, f"Row {number}: {cause}.") from None
    return rows


HANDLERS = [enrich]
