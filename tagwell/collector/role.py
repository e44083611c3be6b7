"""The collector role serves the HTTP endpoints, and runs the fetcher beside them."""

import asyncio
import logging
import os

from aiohttp import web
from aiohttp.http import HttpProcessingError
from tenacity import AsyncRetrying, RetryCallState, retry_if_exception_type, wait_fixed

from tagwell.collector.app import create_app
from tagwell.collector.fetcher import run_fetcher
from tagwell.collector.write_keys import WRITE_KEY_VARIABLE, WriteKeys, secret_key
from tagwell.config.connections import open_log, token
from tagwell.config.home import WRITE_KEY, Home
from tagwell.roles.lifecycle import check_host, listening, own_metrics

logger = logging.getLogger(__name__)
RETRY_SECONDS = 5
BROKEN_REQUEST = (web.RequestPayloadError, HttpProcessingError, ConnectionError)


async def run_collector(home: Home, kafka: str | None, host: str) -> None:
    """Run the collector until it is cancelled."""
    settings = home.settings.collector
    ports = home.settings.ports
    check_host(host, WRITE_KEY_VARIABLE)
    # aiohttp would log a traceback for each broken request that anyone sends.
    logging.getLogger("aiohttp.server").addFilter(
        lambda record: not (record.exc_info and isinstance(record.exc_info[1], BROKEN_REQUEST))
    )
    keys = WriteKeys(secret_key(home), settings)
    # Its own port is open to the world, so the metrics have another.
    metrics_host = host if token() else "127.0.0.1"
    contact_fields = home.settings.audience.contact_fields
    async with (
        open_log(home, kafka) as log,
        listening(
            create_app(log, keys, settings, contact_fields),
            host,
            [ports.collector],
            WRITE_KEY_VARIABLE,
        ) as url,
        own_metrics(metrics_host, ports.collector_metrics),
    ):
        is_given = os.environ.get(WRITE_KEY_VARIABLE)
        where = WRITE_KEY_VARIABLE if is_given else home.store.file(WRITE_KEY)
        logger.info("The collector is at %s. Its secret write key is in %s.", url, where)
        if settings.sites and settings.fetch:
            # While the fetcher fails, events must still be taken, or refused with a time to retry.
            restarting = AsyncRetrying(
                retry=retry_if_exception_type(Exception),
                wait=wait_fixed(RETRY_SECONDS),
                before_sleep=_log_failure,
            )
            await restarting(run_fetcher, home, log)
        await asyncio.Future()


def _log_failure(state: RetryCallState) -> None:
    assert state.outcome
    logger.error("The fetcher failed, and starts again.", exc_info=state.outcome.exception())
