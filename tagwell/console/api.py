"""The JSON API: its endpoints, paging, CSV and docs."""

import asyncio
import inspect
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import jinja2
from aiohttp import web

from tagwell.audience import pages, segments, surges, trends
from tagwell.audience.asking import ROW_BATCH_SIZE
from tagwell.audience.reader import Reader, Rows, Unknown
from tagwell.console import live, operations, projections, review
from tagwell.console.endpoints import Endpoint, Listing, Paging, openapi
from tagwell.readers.exports import CsvWriter
from tagwell_core.errors import TagwellError
from tagwell_models.serving.guards import RequestRefused, reply

T = TypeVar("T")
QUICK = [
    Endpoint("GET", "/api/profile", segments.profile),
    Endpoint("GET", "/api/visitors", segments.visitors),
    Endpoint("GET", "/api/accounts", segments.accounts),
    Endpoint("GET", "/api/segments", segments.segments),
    Endpoint("POST", "/api/segments", segments.save_segment),
    Endpoint("DELETE", "/api/segments", segments.delete_segment),
    Endpoint("GET", "/api/pages/related", pages.related),
    Endpoint("GET", "/api/pages/search", pages.search),
    Endpoint("GET", "/api/pages/next", pages.next_pages),
    Endpoint("GET", "/api/pages/demand", pages.demand),
    Endpoint("GET", "/api/topics", trends.topics),
    Endpoint("GET", "/api/entities", trends.entities),
    Endpoint("GET", "/api/tasks", review.tasks),
    Endpoint("GET", "/api/taxonomy", review.taxonomy),
    Endpoint("GET", "/api/unsure", review.unsure),
]
SLOW = [
    Endpoint("GET", "/api/surges", surges.surges),
    Endpoint("POST", "/api/projection", projections.projection),
    Endpoint("POST", "/api/projection/users", projections.projected_users),
    Endpoint("POST", "/api/projection/affinities", projections.affinities),
]
RUNNING = [
    Endpoint("GET", "/api/live", live.live),
    Endpoint("GET", "/api/events", live.events),
    Endpoint("POST", "/api/try", live.try_texts),
    Endpoint("POST", "/api/labels", live.send_labels),
    Endpoint("GET", "/api/status", operations.status),
    Endpoint("GET", "/api/changes", operations.changes),
    Endpoint("GET", "/api/models", operations.models),
    Endpoint("POST", "/api/models/promote", operations.promote),
    Endpoint("POST", "/api/models/rollback", operations.rollback),
    Endpoint("GET", "/api/proposals", operations.proposals),
    Endpoint("POST", "/api/taxonomy/accept", operations.accept),
    Endpoint("POST", "/api/taxonomy/rename", operations.rename),
    Endpoint("POST", "/api/taxonomy/merge", operations.merge),
    Endpoint("GET", "/api/dead-letters", operations.letters),
    Endpoint("POST", "/api/dead-letters/replay", operations.replay),
]
"""These are coroutines, on the running system. The others read the store."""


class QueryExecutor:
    """A reader with a thread of its own. Each piece of work sees one moment of the store."""

    def __init__(self, reader: Reader) -> None:
        self.reader, self._thread = reader, ThreadPoolExecutor(1)

    async def do(self, work: Callable[[], T]) -> T:
        def at_one_moment() -> T:
            with self.reader.store.transaction("DEFERRED"):
                return work()

        return await asyncio.get_running_loop().run_in_executor(self._thread, at_one_moment)


def add_api(
    app: web.Application, quick: QueryExecutor, slow: QueryExecutor, system: live.System
) -> None:
    for desk, endpoints in ((quick, QUICK), (slow, SLOW), (slow, RUNNING)):
        for endpoint in endpoints:
            app.router.add_route(
                endpoint.method, endpoint.path, partial(_answer, desk, system, endpoint)
            )
    document = openapi([*QUICK, *SLOW, *RUNNING])
    template = jinja2.Template((Path(__file__).parent / "docs.html").read_text(), autoescape=True)

    async def as_json(_: web.Request) -> web.Response:
        return reply(document)

    async def as_page(_: web.Request) -> web.Response:
        return web.Response(text=template.render(document), content_type="text/html")

    app.router.add_get("/api/openapi.json", as_json)
    app.router.add_get("/api/docs", as_page)


async def _answer(
    desk: QueryExecutor, system: live.System, endpoint: Endpoint, request: web.Request
) -> web.StreamResponse:
    given = endpoint.read(request.query, await request.read())
    paging = Paging(**{x: given.pop(x) for x in Paging.__struct_fields__ if endpoint.row})

    def paged(answer: Any) -> Any:
        if not endpoint.row or paging.format == "csv":
            return answer
        end = min(answer.total, paging.offset + paging.limit)
        items = answer.between(paging.offset, end) if paging.offset < end else []
        return Listing(answer.total, end if end < answer.total else None, items)

    try:
        if inspect.iscoroutinefunction(endpoint.answer):
            answer = paged(await endpoint.answer(system, **given))
        else:
            answer = await desk.do(lambda: paged(endpoint.answer(desk.reader, **given)))
    except TagwellError as error:
        raise RequestRefused(404 if isinstance(error, Unknown) else 400, str(error)) from error
    if isinstance(answer, Rows):
        return await _export(desk, request, answer, endpoint.answer.__name__)
    return reply(answer)


async def _export(
    desk: QueryExecutor, request: web.Request, rows: Rows[Any], name: str
) -> web.StreamResponse:
    headers = {
        "Content-Type": "text/csv; charset=utf-8",
        "Content-Disposition": f'attachment; filename="{name}.csv"',
    }
    await (response := web.StreamResponse(headers=headers)).prepare(request)
    writer = CsvWriter()
    for start in range(0, rows.total, ROW_BATCH_SIZE):
        some = await desk.do(partial(rows.between, start, start + ROW_BATCH_SIZE))
        await response.write(await asyncio.to_thread(writer.encode, some))
    return response
