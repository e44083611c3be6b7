import asyncio
from contextlib import AsyncExitStack, suppress

import pytest

from tagwell.config.connections import open_log
from tagwell.destinations import feed, positions
from tagwell.destinations.role import deliver
from tagwell.destinations.state import list_destinations
from tests.receiver import SECRET, STREAM, Receiver
from tests.stack import Stack


class Deployment:
    """A home with destinations, whose deliveries run in this process."""

    def __init__(self, stack, log):
        self.stack = stack
        self.home = stack.home
        self.log = log
        self.task = None

    def start(self):
        self.task = asyncio.create_task(deliver(self.home, self.log))

    async def stop(self):
        if self.task:
            self.task.cancel()
            with suppress(asyncio.CancelledError):
                await self.task
            self.task = None

    async def states(self):
        return await list_destinations(self.log, self.home.settings.destinations)

    async def positions(self):
        stored = await positions.load_or_start(self.log, self.home.settings.destinations)
        return list(stored.values())

    async def until(self, condition):
        """Wait until the destinations' states meet the condition, and return them."""
        async with asyncio.timeout(120):
            while not condition(states := await self.states()):
                if self.task and self.task.done():
                    self.task.result()
                await asyncio.sleep(0.05)
        return states

    async def drained(self):
        return await self.until(
            lambda states: all(x.state == "ok" and not x.waiting for x in states)
        )


@pytest.fixture
async def deploy(home, monkeypatch):
    """Takes destinations, which by default get registrations, and gives each a first position."""
    monkeypatch.setenv("TAGWELL_WEBHOOK_SECRET", SECRET)
    monkeypatch.setattr(feed, "POLL_SECONDS", 0.05)
    async with AsyncExitStack() as cleanup:

        async def create(*destinations, broker=None, **settings):
            listed = [{"name": "one", "streams": [STREAM], **one} for one in destinations]
            stack = cleanup.enter_context(Stack(home, broker, destinations=listed, **settings))
            log = await cleanup.enter_async_context(open_log(stack.home, None))
            deployment = Deployment(stack, log)
            cleanup.push_async_callback(deployment.stop)
            await deployment.positions()
            return deployment

        yield create


@pytest.fixture
def receiver():
    with Receiver() as running:
        yield running
