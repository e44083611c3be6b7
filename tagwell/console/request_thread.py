"""Runs a request's long work in a thread, and ends it once nobody waits for the answer."""

import asyncio
import threading
from collections.abc import Callable, Coroutine
from typing import Any, TypeVar

from tagwell.console.access import Connection
from tagwell_models.serving.guards import RequestRefused

T = TypeVar("T")
POLL_SECONDS = 0.1


async def run_while_connected(request: Connection, work: Callable[[], Coroutine[Any, Any, T]]) -> T:
    """Run work that would keep the console's event loop busy, on a loop of its own.

    It is cancelled if the caller disconnects or the console stops. The body must have been read.
    """
    abandoned = threading.Event()

    async def watch_connection() -> None:
        while (await request.receive())["type"] != "http.disconnect":
            pass
        abandoned.set()

    async def run() -> T:
        running = asyncio.create_task(work())
        while not running.done():
            if abandoned.is_set():
                # The runner cancels the work, and waits until it has cleaned up.
                raise RequestRefused(400, "The caller has left.")
            await asyncio.wait([running], timeout=POLL_SECONDS)
        return running.result()

    watching = asyncio.create_task(watch_connection())
    try:
        return await asyncio.to_thread(lambda: asyncio.run(run()))
    finally:
        abandoned.set()
        watching.cancel()
