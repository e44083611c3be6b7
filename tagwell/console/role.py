"""The console role: keeps the read store up to date, announces surges, and serves the site."""

import asyncio
import logging
import time

from tagwell.audience.reader import Reader
from tagwell.audience.store import ReadStore, StoreRebuilt
from tagwell.audience.surges import announce, surges
from tagwell.audience.sync import catch_up, store_folder
from tagwell.config.connections import open_log, remote_models, token
from tagwell.config.home import Home
from tagwell.console.api import QueryExecutor, add_api
from tagwell.console.live import System
from tagwell.console.site import guarded_app
from tagwell.roles.lifecycle import check_host, listening
from tagwell_core.errors import TagwellError
from tagwell_streams.log import Log
from tagwell_streams.topics import internal

logger = logging.getLogger(__name__)
FOLLOW_SECONDS = 0.5
SURGE_SECONDS, SURGE_REST = 5, 20
"""The least pause between two searches for surges: in seconds, and in lengths of the last."""
MAX_WAITING = 200
"""With more views on their way, some accounts' reading would be in and others' not."""


async def run_console(home: Home, kafka: str | None, host: str) -> None:
    """Runs until it is cancelled."""
    check_host(host)
    while True:
        try:
            await _serve(home, kafka, host)
        except* StoreRebuilt:
            logger.info("Another process is rebuilding the read store. Reading the settings again.")
            home = Home.open(home.path)


async def _serve(home: Home, kafka: str | None, host: str) -> None:
    async with (
        open_log(home, kafka) as log,
        remote_models(home) as models,
        asyncio.TaskGroup() as group,
    ):
        folder = await store_folder(home, log)
        quick, slow = (QueryExecutor(Reader(home, ReadStore(folder))) for _ in range(2))
        add_api(app := guarded_app(token()), quick, slow, System(home, kafka, log, models))
        async with listening(app, host, [home.settings.ports.console]) as url:
            logger.info("The console is at %s, with /api/docs and /metrics.", url)
            group.create_task(_embed(quick, ReadStore(folder)))
            store, searching, searched = ReadStore(folder), None, None
            while True:
                await catch_up(home, store, log)
                idle = searching is None or searching.done()
                if idle and searched != store.version and await _is_quiet(log, store):
                    searching, searched = group.create_task(_surges(slow, log)), store.version
                await asyncio.sleep(FOLLOW_SECONDS)


async def _embed(desk: QueryExecutor, store: ReadStore) -> None:
    while True:
        if await asyncio.to_thread(desk.reader.embed.embed_some, store):
            await desk.do(desk.reader.index.follow)
        else:
            await asyncio.sleep(FOLLOW_SECONDS)


async def _is_quiet(log: Log, store: ReadStore) -> bool:
    streams = "page-views", internal("page-views"), internal("profiles")
    waiting = sum([(await log.backlog(stream)).waiting for stream in streams])
    unfiled = (await log.backlog("profiles")).written - sum(store.positions("profiles").values())
    return waiting + unfiled <= MAX_WAITING


async def _surges(desk: QueryExecutor, log: Log) -> None:
    began = time.monotonic()
    try:
        found = await desk.do(lambda: surges(desk.reader))
    except (TagwellError, OSError) as error:
        logger.error("No search for surges: %s", error)
    else:
        if found.total:
            await announce(log, found.between(0, found.total))
    await asyncio.sleep(max(SURGE_SECONDS, min(3600, SURGE_REST * (time.monotonic() - began))))
