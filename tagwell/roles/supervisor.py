"""Runs every role as a child process, and restarts one that dies."""

import asyncio
import logging
import os
import sys
import tempfile
import time
from contextlib import suppress

from aiohttp import web
from prometheus_client.multiprocess import mark_process_dead

from tagwell.config.connections import open_log
from tagwell.config.home import Home
from tagwell.destinations import positions
from tagwell.roles.lifecycle import REFUSED, SUPERVISED, listening

logger = logging.getLogger(__name__)
ROLES = ("serve", "worker", "scheduler", "collector", "console")
MIN_BACKOFF_SECONDS = 0.5
MAX_BACKOFF_SECONDS = 30
STEADY_SECONDS = 60
"""A role that has run for this long is restarted after the shortest pause again."""


async def run_everything(home: Home, kafka: str | None, host: str | None) -> None:
    """Run until cancelled. Once the roles have started, nothing that one does stops another."""
    host = host or home.settings.host
    # A second `tagwell up` on the same ports must fail, and not restart its roles for ever.
    ports = home.settings.ports
    for port in (ports.console, ports.collector, ports.model_server):
        async with listening(web.Application(), host, [port]):
            pass
    async with open_log(home, kafka) as log:
        # A new destination starts here, so that it misses nothing if a worker is up first.
        await positions.load_or_start(log, home.settings.destinations)
    roles = (*ROLES, "destinations") if home.settings.destinations else ROLES
    # The roles count into files here, so their metrics add up and outlast a restart.
    with tempfile.TemporaryDirectory(prefix="tagwell-metrics-") as counters:
        os.environ["PROMETHEUS_MULTIPROC_DIR"] = counters
        environment = {
            **os.environ,
            SUPERVISED: "1",
            "TAGWELL_HOME": str(home.path),
            "TAGWELL_HOST": host,
            "TAGWELL_KAFKA": kafka or "",
        }
        async with asyncio.TaskGroup() as group:
            for role in roles:
                group.create_task(_keep_running(role, environment))


async def _keep_running(role: str, environment: dict[str, str]) -> None:
    """Run a role for ever, and double the pause before each restart."""
    pause = MIN_BACKOFF_SECONDS
    while True:
        started = time.monotonic()
        status = await _run(role, environment)
        if status == REFUSED:
            logger.error("`tagwell %s` can't run, for the reason above. The others go on.", role)
        if time.monotonic() - started > STEADY_SECONDS:
            pause = MIN_BACKOFF_SECONDS
        logger.warning("%s ended with status %d. Restarting it in %.1f s.", role, status, pause)
        await asyncio.sleep(pause)
        pause = min(2 * pause, MAX_BACKOFF_SECONDS)


async def _run(role: str, environment: dict[str, str]) -> int:
    """Run a role as a child process until it ends, and return its exit status."""
    command = sys.executable, "-m", "tagwell", role
    # A group keeps Ctrl-C from it. A session would too, but Linux applies `nice` only within one.
    process = await asyncio.create_subprocess_exec(
        *command, stdin=asyncio.subprocess.PIPE, env=environment, process_group=0
    )
    logger.info("Started %s as process %d.", role, process.pid)
    try:
        return await process.wait()
    finally:
        with suppress(ProcessLookupError):
            process.terminate()
        await process.wait()
        # Or its last gauges would be served as if it still ran.
        mark_process_dead(process.pid)  # type: ignore[no-untyped-call]
