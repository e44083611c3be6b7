"""The console role keeps the read store up to date, publishes its events, and serves the site."""

import asyncio
import logging
import time

from tagwell.audience.announcer import PERSON_STAGES, run_announcer
from tagwell.audience.embeddings import RemoteEmbed, embed_next_batch
from tagwell.audience.reader import AudienceReader
from tagwell.audience.store import ReadStore, StoreRebuilt
from tagwell.audience.surges import publish_new_surges
from tagwell.audience.sync import catch_up, store_folder
from tagwell.config.connections import local_url, open_log, remote_models, token
from tagwell.config.home import Home
from tagwell.config.live_tasks import LiveTasks
from tagwell.console.app import create_app
from tagwell.console.context import ConsoleContext, QueryExecutor
from tagwell.console.server import serving
from tagwell.roles.lifecycle import check_host
from tagwell_core.errors import TagwellError
from tagwell_models.serving.crash_isolation import Outage
from tagwell_streams.log import Log

logger = logging.getLogger(__name__)
POLL_SECONDS = 0.5
RETRY_SECONDS = 2
MIN_SURGE_PAUSE_SECONDS = 5
MAX_SURGE_PAUSE_SECONDS = 3600
SURGE_PAUSE_FACTOR = 20
"""The pause after a search for surges, as a multiple of the time that the search took."""
MAX_BACKLOG = 200
"""With more views on their way, some accounts' reading would be in the store and others' not."""


async def run_console(home: Home, kafka: str | None, host: str) -> None:
    """Run the console until it is cancelled."""
    check_host(host)
    while True:
        try:
            await _serve(home, kafka, host)
        except* StoreRebuilt:
            logger.info("Another process has other settings for the read store. Reading them.")
            home = Home.open(home.path)


async def _serve(home: Home, kafka: str | None, host: str) -> None:
    home = home.with_tasks(LiveTasks(home))
    async with (
        open_log(home, kafka) as log,
        remote_models(home) as models,
        asyncio.TaskGroup() as group,
    ):
        folder = await store_folder(home, log)
        embed = RemoteEmbed(models, home.settings.models)
        context = ConsoleContext(
            home,
            kafka,
            log,
            models,
            fast_queries=QueryExecutor(AudienceReader(home, ReadStore(folder), embed)),
            slow_queries=QueryExecutor(AudienceReader(home, ReadStore(folder), embed)),
        )
        port = home.settings.ports.console
        async with serving(create_app(context, token()), host, port):
            url = local_url(host, port)
            logger.info("The console is at %s, with /api/docs and /metrics.", url)
            group.create_task(_embed_pages(context.fast_queries, ReadStore(folder)))
            group.create_task(context.stalls.watch(log))
            store = ReadStore(folder)
            announcing = store.another_connection()
            group.create_task(run_announcer(home, announcing, log, context.fast_queries.run))
            await _follow_streams(context, store, group)


async def _follow_streams(
    context: ConsoleContext, store: ReadStore, group: asyncio.TaskGroup
) -> None:
    """Keep the store up to date, and search for surges whenever it has changed and settled."""
    search: asyncio.Task[None] | None = None
    searched_version = None
    while True:
        await catch_up(context.home, store, context.log)
        idle = search is None or search.done()
        if idle and searched_version != store.version and await _is_caught_up(context.log, store):
            search = group.create_task(_search_for_surges(context))
            searched_version = store.version
        await asyncio.sleep(POLL_SECONDS)


async def _embed_pages(executor: QueryExecutor, store: ReadStore) -> None:
    """Embed pages as they arrive, and add them to the executor's vector index."""
    is_failing = False
    while True:
        try:
            embedded = await asyncio.to_thread(embed_next_batch, store, executor.reader.embed)
        except (Outage, TagwellError) as error:
            if not is_failing:
                logger.warning("New pages wait for the model server to embed them: %s", error)
            is_failing = True
            await asyncio.sleep(RETRY_SECONDS)
            continue
        is_failing = False
        if embedded:
            await executor.run(lambda reader: reader.index.sync())
        else:
            await asyncio.sleep(POLL_SECONDS)


async def _is_caught_up(log: Log, store: ReadStore) -> bool:
    """Return whether nearly every view so far has reached the store."""
    streams = "page-views", "interactions", *PERSON_STAGES
    waiting = sum([(await log.backlog(stream)).waiting for stream in streams])
    for stream in ("profiles", "people"):
        written = (await log.backlog(stream)).written
        waiting += written - store.read_up_to.get((store.version.generation, stream), 0)
    return waiting <= MAX_BACKLOG


async def _search_for_surges(context: ConsoleContext) -> None:
    """Publish any new surges, then pause so that the searches take a small share of the CPU."""
    started = time.monotonic()
    try:
        found = await context.surges.search(context)
    except (TagwellError, OSError) as error:
        logger.error("No search for surges: %s", error)
    else:
        if found.surges:
            await publish_new_surges(context.log, found.surges)
    pause = min(MAX_SURGE_PAUSE_SECONDS, SURGE_PAUSE_FACTOR * (time.monotonic() - started))
    await asyncio.sleep(max(MIN_SURGE_PAUSE_SECONDS, pause))
