"""A request's long work ends, and cleans up, when nobody waits for it."""

import asyncio
import threading
from types import SimpleNamespace

import pytest

from tagwell.console.request_thread import run_while_connected
from tagwell_models.serving.guards import RequestRefused


@pytest.mark.parametrize("error", [RequestRefused, asyncio.CancelledError])
async def test_the_work_ends_when_the_caller_leaves_or_the_console_stops(error):
    started = threading.Event()
    cleaned_up = threading.Event()
    messages = asyncio.Queue()

    async def work():
        started.set()
        try:
            await asyncio.sleep(60)
        finally:
            cleaned_up.set()

    handler = asyncio.create_task(run_while_connected(SimpleNamespace(receive=messages.get), work))
    await asyncio.to_thread(started.wait)
    if error is RequestRefused:
        messages.put_nowait({"type": "http.disconnect"})
    else:
        handler.cancel()
    with pytest.raises(error):
        await handler
    assert await asyncio.to_thread(cleaned_up.wait, 30)
