"""The console role: keeps the read store up to date, announces surges, and serves the API."""

import asyncio
import logging
import time

from aiohttp import web
from aiohttp.typedefs import Handler

from models.errors import TagwellError
from models.server.guards import Refused
from streams.log import Log
from streams.topics import MIB, internal
from tagwell.audience.following import catch_up, store_folder
from tagwell.audience.reader import Reader
from tagwell.audience.store import Store
from tagwell.audience.surges import announce, surges
from tagwell.connections import open_log
from tagwell.console.api import Desk, add_api
from tagwell.home import Home
from tagwell.roles import check_host, listening, metrics_app

logger = logging.getLogger(__name__)
FOLLOW_SECONDS = 0.5
SURGE_SECONDS, SURGE_REST = 5, 20
"""The least pause between two searches for surges: in seconds, and in lengths of the last."""
MOST_WAITING = 200
"""With more views on their way, some accounts' reading would be in and others' not."""
MAX_BODY = 32 * MIB
HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'",
    "X-Frame-Options": "DENY",
    "X-Content-Type-Options": "nosniff",
}


async def run_console(home: Home, kafka: str | None, host: str) -> None:
    """Runs until it is cancelled."""
    check_host(host)
    async with open_log(home, kafka) as log, asyncio.TaskGroup() as group:
        folder = await store_folder(home, log)
        quick, slow = (Desk(Reader(home, Store(folder))) for _ in range(2))
        app = metrics_app(MAX_BODY)
        app.middlewares.append(_same_origin)
        app.on_response_prepare.append(_add_headers)
        add_api(app, quick, slow)
        async with listening(app, host, [home.settings.ports.console]) as url:
            logger.info("The API is at %s/api/docs, and metrics are at %s/metrics.", url, url)
            group.create_task(_embed(quick, Store(folder)))
            store, searching, searched = Store(folder), None, None
            while True:
                await catch_up(home, store, log)
                idle = searching is None or searching.done()
                if idle and searched != store.version and await _is_quiet(log, store):
                    searching, searched = group.create_task(_surges(slow, log)), store.version
                await asyncio.sleep(FOLLOW_SECONDS)


async def _embed(desk: Desk, store: Store) -> None:
    while True:
        if await asyncio.to_thread(desk.reader.embed.embed_some, store):
            await desk.do(desk.reader.index.follow)
        else:
            await asyncio.sleep(FOLLOW_SECONDS)


async def _is_quiet(log: Log, store: Store) -> bool:
    streams = "page-views", internal("page-views"), internal("profiles")
    waiting = sum([(await log.backlog(stream)).waiting for stream in streams])
    unfiled = (await log.backlog("profiles")).written - sum(store.positions("profiles").values())
    return waiting + unfiled <= MOST_WAITING


async def _surges(desk: Desk, log: Log) -> None:
    began = time.monotonic()
    try:
        found = await desk.do(lambda: surges(desk.reader))
    except (TagwellError, OSError) as error:
        logger.error("No search for surges: %s", error)
    else:
        if found.total:
            await announce(log, found.between(0, found.total))
    await asyncio.sleep(max(SURGE_SECONDS, min(3600, SURGE_REST * (time.monotonic() - began))))


@web.middleware
async def _same_origin(request: web.Request, handler: Handler) -> web.StreamResponse:
    """A page of another site can make the user's browser send requests here."""
    origin, site = request.headers.get("Origin"), request.headers.get("Sec-Fetch-Site")
    foreign = origin is not None and origin.partition("://")[2] != request.host
    if foreign or (site in ("cross-site", "same-site") and request.path != "/api/docs"):
        raise Refused(403, "This server answers only its own pages.")
    return await handler(request)


async def _add_headers(_: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(HEADERS)
