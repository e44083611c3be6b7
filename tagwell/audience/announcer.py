"""Publishes `events.audience`: it finds what has happened in the read store, and announces it."""

import asyncio
import logging
import time
from collections import deque
from collections.abc import Awaitable, Callable
from datetime import UTC, datetime
from functools import partial
from typing import Protocol, TypeVar

from tagwell.audience.announced import follow_announced
from tagwell.audience.next_page_events import (
    due_pages,
    find_page_push,
    record_page_push,
)
from tagwell.audience.outbox import publish_queued_events
from tagwell.audience.reader import AudienceReader
from tagwell.audience.saved_segments import saved_segments
from tagwell.audience.segment_events import (
    find_segment_changes,
    may_have_segment_changes,
    only_new_watches,
    record_segment_changes,
)
from tagwell.audience.store import ReadStore, StoreRebuilt
from tagwell.audience.sync import catch_up
from tagwell.config.home import Home
from tagwell_core.errors import TagwellError
from tagwell_models.serving.crash_isolation import Outage
from tagwell_streams.audience_events import STREAM
from tagwell_streams.log import Log
from tagwell_streams.runtimes.kafka.leadership import run_as_leader
from tagwell_streams.runtimes.kafka.log import KafkaLog
from tagwell_streams.topics import STAGE_INPUTS, internal

logger = logging.getLogger(__name__)
T = TypeVar("T")
MAX_PAGES_PER_ROUND = 20
ROUND_SECONDS = 1
STANDBY_ROUND_SECONDS = 60
STANDBY_ROUNDS_KEPT = 15
"""A console that takes over announces what people did in this many of its last rounds."""
_OTHER_STAGES = tuple(map(internal, ("pages", "companies", "drift")))
PERSON_STAGES = [stream for stream in STAGE_INPUTS if stream not in _OTHER_STAGES]
PERSON_PATH = ("page-views", "interactions", "registrations", *PERSON_STAGES, *PERSON_STAGES)
"""The streams that what a person sends passes through. A stage may write to an earlier one."""


class RunQuery(Protocol):
    def __call__(self, query: Callable[[AudienceReader], T]) -> Awaitable[T]:
        """Run a query on one snapshot of the store."""


async def run_announcer(home: Home, store: ReadStore, log: Log, run_query: RunQuery) -> None:
    """Publish audience events as they fall due, until cancelled.

    On Kafka each console may have a store of its own, so one announces and the others stand by.
    """
    # A console that is still rebuilding its store must not displace one that can announce.
    while not store.is_live:  # noqa: ASYNC110
        await asyncio.sleep(ROUND_SECONDS)
    is_leader = not isinstance(log, KafkaLog)

    async def lead() -> None:
        nonlocal is_leader
        is_leader = True
        try:
            await asyncio.Future()
        finally:
            is_leader = False

    async with asyncio.TaskGroup() as group:
        if isinstance(log, KafkaLog):
            group.create_task(run_as_leader(log, STREAM, lead))
        standby = Standby(home, store, log, run_query)
        is_failing = False
        while True:
            await asyncio.sleep(ROUND_SECONDS)
            try:
                await (announce(home, store, log, run_query) if is_leader else standby.keep_up())
            except StoreRebuilt:
                raise
            except (Outage, TagwellError, OSError) as error:
                if not is_failing:
                    logger.warning("Audience events wait: %s", error)
                is_failing = True
            else:
                is_failing = False


class Standby:
    """Keeps a store ready to go on from where the announcing console stops."""

    def __init__(self, home: Home, store: ReadStore, log: Log, run_query: RunQuery) -> None:
        self._settings = home.settings.audience
        self._store = store
        self._log = log
        self._run_query = run_query
        self._due = 0.0
        self._changes = deque([0], maxlen=STANDBY_ROUNDS_KEPT)
        """The store's change at each of the last rounds."""

    async def keep_up(self) -> None:
        """Learn what was announced, watch new segments, and forget activity that was handled."""
        if time.monotonic() < self._due:
            return
        store = self._store
        now = datetime.now(UTC)
        await follow_announced(store, self._log, now)
        find = partial(find_segment_changes, change=self._changes[0], now=now)
        changes = only_new_watches(await self._run_query(find))
        await asyncio.to_thread(record_segment_changes, store, self._settings, changes, now)
        self._changes.append(store.version.change)
        self._due = time.monotonic() + STANDBY_ROUND_SECONDS


async def announce(home: Home, store: ReadStore, log: Log, run_query: RunQuery) -> None:
    """Publish the audience events that are due. A store that is being rebuilt has none."""
    if not store.is_live:
        return
    settings = home.settings.audience
    now = datetime.now(UTC)
    change = store.version.change
    pages = due_pages(store, now)[:MAX_PAGES_PER_ROUND]
    has_segment_changes = may_have_segment_changes(home, store)
    has_queued = store.one("SELECT 1 FROM outbox LIMIT 1")
    if pages or has_queued or (has_segment_changes and saved_segments(home)):
        # A view's read may reach the store before the refusal of consent that came with it.
        for stream in PERSON_PATH:
            await log.handled(stream)
        await catch_up(home, store, log)
        now = datetime.now(UTC)
        await publish_queued_events(store, settings, log)
        await follow_announced(store, log, now)
        pages = due_pages(store, now)[:MAX_PAGES_PER_ROUND]
    if has_segment_changes:
        changes = await run_query(partial(find_segment_changes, change=change, now=now))
        await asyncio.to_thread(record_segment_changes, store, settings, changes, now)
    for url in pages:
        push = await run_query(partial(find_page_push, url=url, now=now))
        if push:
            await asyncio.to_thread(record_page_push, store, settings, push, now)
    if store.one("SELECT 1 FROM outbox LIMIT 1"):
        await publish_queued_events(store, settings, log)
        # Read back later, these events would seem to be about what has changed since.
        await follow_announced(store, log, now)
