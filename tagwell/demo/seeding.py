"""Puts the demo's history through the running stack, then does what a user would do with it."""

import asyncio
import os
import sys
from asyncio.subprocess import DEVNULL, PIPE
from collections.abc import Sequence
from contextlib import suppress

import aiohttp
import msgspec
from more_itertools import chunked

from tagwell.config.connections import local_url
from tagwell.config.home import Home
from tagwell.demo.history import History
from tagwell.demo.samples import StreamRecord
from tagwell.reporting import Reporter
from tagwell_streams.log import Log, Output
from tagwell_streams.stages.tagging.drift_samples import MAX_PER_SERIES
from tagwell_streams.topics import HANDLED

POLL_SECONDS = 0.25
SEGMENTS = {
    "Senior people in finance": ["seniority=director+", "topics=finance"],
    "Energy readers in Europe": ["topics=energy", "country=DE,FR,GB,NL,ES,IT,BE,CH,DK"],
    "Downloaded a report": ["interaction=download"],
}


async def seed_history(history: History, home: Home, log: Log, reporter: Reporter) -> int:
    """Send the history, save segments and run discovery. Returns the number of rows sent."""
    reporter.notice("Tagging 15 weeks of made-up history, and discovering its topics.")
    await _send(log, history.pages)
    async with asyncio.TaskGroup() as group:
        group.create_task(_discover_topics(home, reporter))
        await _send(log, history.companies)
        # The drift stage takes only so many of one batch's records.
        for rows in chunked(history.registrations, MAX_PER_SERIES):
            await _send(log, rows)
        await _send(log, history.reading)
        await _save_segments(home)
    return sum(map(len, (history.pages, history.companies, history.registrations, history.reading)))


async def wait_until_handled(log: Log) -> None:
    while any([(await log.backlog(stream)).waiting for stream in HANDLED]):  # noqa: ASYNC110
        await asyncio.sleep(POLL_SECONDS)


async def _send(log: Log, rows: Sequence[StreamRecord]) -> None:
    await log.append([Output(stream, None, msgspec.json.encode(row)) for stream, row in rows])
    await wait_until_handled(log)


async def _save_segments(home: Home) -> None:
    url = local_url(home.settings.host, home.settings.ports.console)
    async with aiohttp.ClientSession(url, raise_for_status=True) as console:
        for name, where in SEGMENTS.items():
            async with console.post("/api/segments", json={"name": name, "where": where}):
                pass


async def _discover_topics(home: Home, reporter: Reporter) -> None:
    """Run `tagwell discover`. If it fails, the demo goes on with no proposals.

    It reads only the unsure pages. The others are too few to form topics finer than their labels.
    """
    out = home.path / "first-run"
    command = [sys.executable, "-m", "tagwell", "discover", "--abstained", "--out", str(out)]
    # UMAP's loops take a minute to compile, and only seconds to interpret on so few pages.
    environment = os.environ | {"TAGWELL_HOME": str(home.path), "NUMBA_DISABLE_JIT": "1"}
    process = await asyncio.create_subprocess_exec(
        *command, stdout=DEVNULL, stderr=PIPE, env=environment
    )
    try:
        _, errors = await process.communicate()
    finally:
        with suppress(ProcessLookupError):
            process.terminate()
        await process.wait()
    if process.returncode:
        reporter.notice(f"Discovery failed: {errors.decode(errors='replace')}")
