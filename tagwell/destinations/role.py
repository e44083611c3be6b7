"""The destinations role. Any number may run: one delivers, and the others stand by."""

import asyncio
import logging
from contextlib import AsyncExitStack
from functools import cache, partial

from filelock import AsyncFileLock

from tagwell.config.connections import embedded_file, open_log
from tagwell.config.home import Home
from tagwell.destinations import positions
from tagwell.destinations.feed import Feed
from tagwell.destinations.settings import Destination
from tagwell.destinations.sink import Sink
from tagwell.destinations.webhook import WebhookSink
from tagwell.destinations.withdrawals import Withdrawals
from tagwell_streams.log import Log
from tagwell_streams.runtimes.kafka.leadership import run_as_leader
from tagwell_streams.runtimes.kafka.log import KafkaLog

logger = logging.getLogger(__name__)


async def run_destinations(home: Home, kafka: str | None) -> None:
    """Run until cancelled."""
    if not home.settings.destinations:
        logger.info("%s lists no destinations. Add some, and restart.", home.settings_file)
        await asyncio.Future()
    async with open_log(home, kafka) as log:
        logger.info("Standing by until no other process delivers.")
        if isinstance(log, KafkaLog):
            await run_as_leader(log, positions.STREAM, partial(deliver, home, log))
        else:
            async with delivery_lock(home):
                await deliver(home, log)


def delivery_lock(home: Home) -> AsyncFileLock:
    """Return the lock of the process that delivers on the embedded runtime."""
    return AsyncFileLock(embedded_file(home).with_suffix(".destinations.lock"), poll_interval=0.5)


async def deliver(home: Home, log: Log) -> None:
    """Deliver every stream of every destination, each on its own, until cancelled."""
    destinations = home.settings.destinations
    stored = await positions.load_or_start(log, destinations)
    withdrawals = Withdrawals(log, home.settings.audience.require_opt_in)
    logger.info("Delivering to %s.", ", ".join(one.name for one in destinations))
    async with AsyncExitStack() as sinks, asyncio.TaskGroup() as group:
        for destination in destinations:
            # A sink that can't be opened is its feeds' failure, and they try again.
            open_sink = cache(partial(_open_sink, home, destination, sinks))
            for stream in destination.streams:
                position = stored[destination.name, stream]
                group.create_task(Feed(log, destination, position, open_sink, withdrawals).run())


def _open_sink(home: Home, destination: Destination, sinks: AsyncExitStack) -> Sink:
    sink: Sink
    if destination.parquet:
        from tagwell.destinations.parquet import ParquetSink

        sink = ParquetSink(home, destination)
    else:
        sink = WebhookSink(home, destination)
    sinks.push_async_callback(sink.close)
    return sink
