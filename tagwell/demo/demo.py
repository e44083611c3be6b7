"""Sends the sample traffic through a running stack, and hands on what comes out."""

import asyncio
import os
import socket
import sys
import threading
import webbrowser
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path

import aiohttp
import msgspec
from prometheus_client.parser import text_string_to_metric_families

from tagwell.config.connections import local_url, open_log, remote_models
from tagwell.config.home import Home
from tagwell.demo.history import History
from tagwell.demo.samples import CATALOG
from tagwell.demo.seeding import seed_history, wait_until_handled
from tagwell.demo.traffic import traffic
from tagwell.readers.catalogs import read_entries
from tagwell.reporting import Reporter
from tagwell.roles.supervisor import run_everything
from tagwell_models.entities.catalog import write_catalog
from tagwell_streams.log import Log, Message, Output

ROWS_PER_SECOND = 8
SETTINGS = {
    "audience": {"contact_fields": ["name", "email"]},
    # Topics are named by their keywords, which saves the download of a language model.
    "discovery": {"llm": {"model": None}},
    "destinations": [
        {
            "name": "warehouse",
            "streams": ["registrations.enriched", "events.surges"],
            "parquet": "warehouse",
            "start": "beginning",
        }
    ],
}
IGNORED_VARIABLES = (
    "TAGWELL_KAFKA",
    "TAGWELL_MODEL_SERVER_URL",
    "TAGWELL_READ_TOKEN",
    "TAGWELL_STORE",
    "TAGWELL_TOKEN",
)
OUTPUT_STREAMS = (
    "pages.enriched",
    "page-views.enriched",
    "registrations.enriched",
    "companies.enriched",
    "dead-letters",
)


@dataclass(frozen=True)
class DemoSummary:
    sent: int
    written: dict[str, int]
    """The number of events on each output stream."""
    inferences: Counter[str]
    """The number of inferences by outcome: `run` or `skipped`."""


async def run_demo(
    folder: Path, seconds: int | None, show: Callable[[str, Message], None], reporter: Reporter
) -> DemoSummary:
    """Run the stack in `folder`, and call `show` with the stream and message of each live output.

    With no `seconds` it opens the console, and runs until it is cancelled.
    """
    home = _new_home(folder)
    reporter.notice("Starting every role. The first run downloads and exports three models.")
    async with open_log(home, kafka=None) as log, asyncio.TaskGroup() as group:
        background = [group.create_task(run_everything(home, kafka=None, host=None))]
        history = History(seed=0, now=datetime.now(UTC))
        async with remote_models(home) as models:
            while not await models.describe():  # noqa: ASYNC110
                await asyncio.sleep(0.25)
        sent = await seed_history(history, home, log, reporter)
        url = local_url(home.settings.host, home.settings.ports.console)
        reporter.notice(f"The console is at {url}.")
        # With no display, a text browser would take over the terminal.
        has_display = sys.platform == "darwin" or {"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys()
        if seconds is None and has_display:
            threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()
        background += [group.create_task(_follow(log, stream, show)) for stream in OUTPUT_STREAMS]
        rows = traffic(seed=0, published=history.published)
        for stream, row in islice(rows, seconds and seconds * ROWS_PER_SECOND):
            sent += 1
            await log.append([Output(stream, None, msgspec.json.encode(row))])
            await asyncio.sleep(1 / ROWS_PER_SECOND)
        await wait_until_handled(log)
        await asyncio.sleep(0.5)
        summary = await _summarise(home, log, sent)
        for task in background:
            task.cancel()
    return summary


def _new_home(folder: Path) -> Home:
    # The user's own Tagwell may be running, so the demo takes neither its ports nor its settings.
    for name in IGNORED_VARIABLES:
        os.environ.pop(name, None)
    with ExitStack() as held:
        ports = {
            role: held.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1]
            for role in ("console", "collector", "model_server")
        }
    (folder / "tagwell.yaml").write_bytes(msgspec.yaml.encode({"ports": ports, **SETTINGS}))
    home = Home.open(folder)
    write_catalog(home.catalog_file, read_entries(CATALOG))
    return home


async def _follow(log: Log, stream: str, show: Callable[[str, Message], None]) -> None:
    async for message in log.read(stream, last=0, follow=True):
        show(stream, message)


async def _summarise(home: Home, log: Log, sent: int) -> DemoSummary:
    url = local_url(home.settings.host, home.settings.ports.console)
    async with aiohttp.request("GET", f"{url}/metrics") as response:
        families = list(text_string_to_metric_families(await response.text()))
    inferences: Counter[str] = Counter()
    for sample in (sample for family in families for sample in family.samples):
        if sample.name == "tagwell_inferences_total":
            inferences[sample.labels["outcome"]] += int(sample.value)
    written = {stream: (await log.backlog(stream)).written for stream in OUTPUT_STREAMS}
    return DemoSummary(sent, written, inferences)
