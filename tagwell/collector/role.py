"""The collector role."""

import asyncio
import logging
import os

from aiohttp import web
from aiohttp.http import HttpProcessingError

from tagwell.collector.app import create_app
from tagwell.collector.fetcher import run_fetcher
from tagwell.collector.keys import SECRET, Keys, secret_key
from tagwell.config.connections import open_log, token
from tagwell.config.home import Home
from tagwell.roles.lifecycle import check_host, listening, own_metrics

logger = logging.getLogger(__name__)
RETRY_SECONDS = 5
BROKEN_REQUEST = (web.RequestPayloadError, HttpProcessingError, ConnectionError)


async def run_collector(home: Home, kafka: str | None, host: str) -> None:
    """Runs until it is cancelled."""
    settings, ports, has_key = home.settings.collector, home.settings.ports, os.environ.get(SECRET)
    check_host(host, SECRET)
    # aiohttp would log a traceback for each broken request that anyone sends.
    logging.getLogger("aiohttp.server").addFilter(
        lambda x: not (x.exc_info and isinstance(x.exc_info[1], BROKEN_REQUEST))
    )
    keys = Keys(secret_key(home), settings)
    # Its own port is open to the world, so the metrics have another.
    metrics_host = host if token() else "127.0.0.1"
    async with (
        open_log(home, kafka) as log,
        listening(create_app(log, keys, settings), host, [ports.collector], SECRET) as url,
        own_metrics(metrics_host, ports.collector_metrics),
    ):
        where = SECRET if has_key else home.write_key_file
        logger.info("The collector is at %s. Its secret write key is in %s.", url, where)
        while settings.sites and settings.fetch:
            try:
                await run_fetcher(home, log)
            except Exception:
                # Events must still be taken, or refused with a time to try again.
                logger.exception("The fetcher failed, and starts again.")
                await asyncio.sleep(RETRY_SECONDS)
        await asyncio.Future()
