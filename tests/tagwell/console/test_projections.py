"""A projection runs beside the console's other work."""

import asyncio
import threading

from tagwell.audience import projecting
from tagwell.audience.reader import AudienceReader
from tagwell.audience.sync import catch_up
from tagwell.console.api import projections
from tagwell.console.context import ConsoleContext, QueryExecutor
from tagwell_streams.runtimes.embedded.database import Database
from tests.audiences import Filled, profile, read


async def test_a_running_projection_does_not_delay_surges(home, tmp_path, monkeypatch):
    filled = Filled(home)
    steady = [read("payments", day) for day in range(0, 105, 7)]
    keen = [read("fraud-prevention", day, day % 2) for day in range(8)]
    filled.put("profiles", *(profile(f"other{n}", *steady) for n in range(30)))
    readers = [AudienceReader(filled.home, filled.store.another_connection()) for _ in range(2)]
    log = Database(tmp_path / "log.db")
    context = ConsoleContext(filled.home, None, log, None, *map(QueryExecutor, readers))
    started = threading.Event()
    released = threading.Event()

    def load_until_released(reader, *_):
        reader.store.one("SELECT count(*) FROM people")
        started.set()
        released.wait()

    monkeypatch.setattr(projecting, "load_panel", load_until_released)
    monkeypatch.setattr(projecting, "project", lambda *_: None)
    request = projections.ProjectionRequest("@profiles", "@profiles", "buyer")
    running = asyncio.create_task(projections._project(context, request))
    try:
        await asyncio.to_thread(started.wait)
        # A tombstone makes the catch-up try a checkpoint, which the projection's snapshot blocks.
        surging = (profile(key, *steady, *keen, account="Acme") for key in "abc")
        filled.put("profiles", "other0", *surging)
        async with asyncio.timeout(100):
            await catch_up(filled.home, filled.store, log)
            [surge] = await context.surges.current(context)
        assert (surge.topic, running.done()) == ("fraud-prevention", False)
    finally:
        released.set()
        await running
        log.close()
