"""Sends the sample traffic through a running stack, and shows what comes out."""

import asyncio
import os
import socket
import sys
import threading
import webbrowser
from collections import Counter
from contextlib import ExitStack
from itertools import islice
from pathlib import Path

import aiohttp
import msgspec
from prometheus_client.parser import text_string_to_metric_families
from rich.console import Console

from tagwell.cli.terminal import say
from tagwell.config.connections import local_url, open_log, remote_models
from tagwell.config.home import Home
from tagwell.demo.lines import SHOWN, line_for
from tagwell.demo.traffic import CATALOG, traffic
from tagwell.readers.catalogs import read_entries
from tagwell.roles.supervisor import run_everything
from tagwell_models.entities.catalog import write_catalog
from tagwell_streams.log import Log, Output
from tagwell_streams.topics import HANDLED

ROWS_PER_SECOND = 8


async def run_demo(folder: Path, seconds: int | None) -> None:
    """With no `seconds` it opens the console, and runs until it is cancelled."""
    home = _new_home(folder)
    say("Starting every role. The first run downloads and exports two models.")
    async with open_log(home, None) as log, asyncio.TaskGroup() as group:
        background = [group.create_task(run_everything(home, None, None))]
        async with remote_models(home) as models:
            while not await models.describe():  # noqa: ASYNC110
                await asyncio.sleep(0.25)
        url = local_url(home.settings.host, home.settings.ports.console)
        say(f"The console is at {url}.")
        # With no display, a text browser would take over the terminal.
        has_display = sys.platform == "darwin" or {"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys()
        if seconds is None and has_display:
            threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()
        background += [group.create_task(_show(log, stream)) for stream in SHOWN]
        for stream, row in islice(traffic(seed=0), seconds and seconds * ROWS_PER_SECOND):
            await log.append([Output(stream, None, msgspec.json.encode(row))])
            await asyncio.sleep(1 / ROWS_PER_SECOND)
        while any([(await log.backlog(stream)).waiting for stream in HANDLED]):  # noqa: ASYNC110
            await asyncio.sleep(0.25)
        await asyncio.sleep(0.5)
        await _summarise(home, log, (seconds or 0) * ROWS_PER_SECOND)
        for task in background:
            task.cancel()


def _new_home(folder: Path) -> Home:
    # The user's own Tagwell may be running, so the demo takes neither its ports nor its settings.
    for name in ("TAGWELL_TOKEN", "TAGWELL_MODEL_SERVER_URL"):
        os.environ.pop(name, None)
    with ExitStack() as held:
        ports = {
            role: held.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1]
            for role in ("console", "collector", "model_server")
        }
    (folder / "tagwell.yaml").write_bytes(msgspec.yaml.encode({"ports": ports}))
    home = Home.open(folder)
    write_catalog(home.catalog_file, read_entries(CATALOG))
    return home


async def _show(log: Log, stream: str) -> None:
    console = Console(highlight=False)
    async for message in log.read(stream, follow=True):
        console.print(line_for(stream, message), soft_wrap=True)


async def _summarise(home: Home, log: Log, sent: int) -> None:
    url = local_url(home.settings.host, home.settings.ports.console)
    async with aiohttp.request("GET", f"{url}/metrics") as response:
        families = list(text_string_to_metric_families(await response.text()))
    inferences: Counter[str] = Counter()
    for sample in (sample for family in families for sample in family.samples):
        if sample.name == "tagwell_inferences_total":
            inferences[sample.labels["outcome"]] += int(sample.value)
    written = [f"{(await log.backlog(stream)).written} {stream}" for stream in SHOWN]
    print(f"\n{sent} events in. Out: {', '.join(written)}.")
    print(
        f"Inferences: {inferences['run']} run, {inferences['skipped']} skipped "
        "because their input had not changed."
    )
