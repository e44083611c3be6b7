"""Publishes `events.audience`: it finds what has happened in the read store, and announces it."""

import asyncio
from collections.abc import Awaitable, Callable
from datetime import UTC, datetime
from functools import partial
from typing import Protocol, TypeVar

from tagwell.audience.next_page_events import (
    due_pages,
    find_page_push,
    record_page_push,
    restore_pushes,
)
from tagwell.audience.outbox import publish_queued_events
from tagwell.audience.reader import AudienceReader
from tagwell.audience.saved_segments import saved_segments
from tagwell.audience.segment_events import (
    find_segment_changes,
    may_have_segment_changes,
    record_segment_changes,
)
from tagwell.audience.store import ReadStore
from tagwell.audience.sync import catch_up
from tagwell.config.home import Home
from tagwell_streams.audience_events import STREAM
from tagwell_streams.log import Log
from tagwell_streams.runtimes.kafka.leadership import Work, run_as_leader
from tagwell_streams.runtimes.kafka.log import KafkaLog
from tagwell_streams.topics import STAGE_INPUTS, internal

T = TypeVar("T")
MAX_PAGES_PER_ROUND = 20
POLL_SECONDS = 0.5
_OTHER_STAGES = tuple(map(internal, ("pages", "companies", "drift")))
PERSON_STAGES = [stream for stream in STAGE_INPUTS if stream not in _OTHER_STAGES]
PERSON_PATH = ("page-views", "interactions", "registrations", *PERSON_STAGES, *PERSON_STAGES)
"""The streams that what a person sends passes through. A stage may write to an earlier one."""


class RunQuery(Protocol):
    def __call__(self, query: Callable[[AudienceReader], T]) -> Awaitable[T]:
        """Run a query on one snapshot of the store."""


async def run_as_announcer(store: ReadStore, log: Log, work: Work) -> None:
    """Run `work` in only one console at a time, until cancelled.

    On Kafka each console may have a store of its own, and would announce everything again.
    """
    # A console that is still rebuilding its store must not displace one that can announce.
    while not store.is_live:  # noqa: ASYNC110
        await asyncio.sleep(POLL_SECONDS)
    if isinstance(log, KafkaLog):
        await run_as_leader(log, STREAM, work)
    else:
        await work()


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
    if has_segment_changes:
        changes = await run_query(partial(find_segment_changes, change=change, now=now))
        await asyncio.to_thread(record_segment_changes, store, settings, changes, now)
    for url in pages:
        await restore_pushes(store, log, now)
        push = await run_query(partial(find_page_push, url=url, now=now))
        if push:
            await asyncio.to_thread(record_page_push, store, settings, push, now)
    await publish_queued_events(store, settings, log)
