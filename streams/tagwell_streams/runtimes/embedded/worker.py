"""Runs intake and the stages on the SQLite log.

A batch is computed first, and then saved in one short transaction.
"""

import asyncio
import time
from collections.abc import Sequence
from contextlib import AbstractContextManager, closing
from datetime import UTC, datetime
from pathlib import Path

from filelock import FileLock, Timeout

from tagwell_core.errors import TagwellError
from tagwell_streams import messages, metrics
from tagwell_streams.intake.stage import Intake
from tagwell_streams.log import Message
from tagwell_streams.runtimes.embedded.database import POLL_SECONDS, Database
from tagwell_streams.runtimes.intake_slices import intake_slices
from tagwell_streams.stages.base import BATCH_MESSAGES, TICK_SECONDS, CachingStage, Stage, State
from tagwell_streams.topics import INTAKE_INPUTS

EXPIRY_INTERVAL_SECONDS = 3600


async def run_embedded(path: Path, intake: Intake, stages: Sequence[Stage]) -> None:
    """Run intake and the stages until cancelled."""
    with worker_lock(path), closing(Database(path)) as database, database.probing():
        async with asyncio.TaskGroup() as group:
            group.create_task(_expire(database))
            for stream in INTAKE_INPUTS:
                group.create_task(_run_intake(database, intake, stream))
            for stage in stages:
                if isinstance(stage, CachingStage):
                    group.create_task(stage.follow(database, path.with_suffix(".cache")))
                group.create_task(_run_stage(database, stage))


def worker_lock(path: Path) -> AbstractContextManager[object]:
    """Take the lock that allows one worker on a database, or raise if another has it."""
    try:
        return FileLock(path.with_suffix(".worker.lock")).acquire(blocking=False)
    except Timeout:
        raise TagwellError(
            f"A worker already runs on {path}, and the embedded runtime takes one. "
            "Stop it first. For more workers, use --kafka HOST:PORT."
        ) from None


async def _run_intake(database: Database, intake: Intake, stream: str) -> None:
    while True:
        batch = await _next_batch(database, stream, intake.batch_bytes)
        if batch:
            async for done, outputs in intake_slices(intake, stream, batch):
                database.finish(stream, done, {}, outputs)
                metrics.count_batch(stream, [message.time for message in done], outputs)
        await asyncio.sleep(0 if batch else POLL_SECONDS)


async def _run_stage(database: Database, stage: Stage) -> None:
    stream = stage.input
    next_tick = 0.0
    while True:
        batch = await _next_batch(database, stream, stage.batch_bytes)
        if batch or time.monotonic() >= next_tick:
            state = State(database.store(stream))
            decoded = [messages.decode(message.value or b"") for message in batch]
            outputs = await stage.process(decoded, state, datetime.now(UTC))
            if batch or state.changes:
                database.finish(stream, batch, state.changes, outputs)
            metrics.count_batch(stream, [message.time for message in batch], outputs)
            next_tick = time.monotonic() + TICK_SECONDS
        await asyncio.sleep(0 if batch else POLL_SECONDS)


async def _next_batch(database: Database, stream: str, max_bytes: int) -> list[Message]:
    """Report the stream's lag, and return its next unhandled messages."""
    metrics.LAG.labels(stream).set((await database.backlog(stream)).waiting)
    return database.unhandled(stream, BATCH_MESSAGES, max_bytes)


async def _expire(database: Database) -> None:
    """Apply retention and compaction every hour."""
    while True:
        database.expire(time.time())
        await asyncio.sleep(EXPIRY_INTERVAL_SECONDS)
