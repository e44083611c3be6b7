"""Runs intake and the stages on the SQLite log: compute first, then one short transaction."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import AbstractContextManager, closing
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from filelock import FileLock, Timeout

from tagwell_core.errors import TagwellError
from tagwell_streams import messages, metrics
from tagwell_streams.intake.stage import Intake
from tagwell_streams.log import Message, Output
from tagwell_streams.runtimes.embedded.database import POLL_SECONDS, Database
from tagwell_streams.stages.base import BATCH_MESSAGES, TICK_SECONDS, Stage, State
from tagwell_streams.topics import INTAKE_INPUTS

Compute = Callable[[Sequence[Message], State], Awaitable[list[Output]]]


async def run_embedded(path: Path, intake: Intake, stages: Sequence[Stage]) -> None:
    """Runs until it is cancelled."""
    with worker_lock(path), closing(Database(path)) as database:
        async with asyncio.TaskGroup() as group:
            group.create_task(_expire(database))
            for stream in INTAKE_INPUTS:
                compute = partial(_intake, intake, stream)
                group.create_task(_consume(database, stream, intake.batch_bytes, compute))
            for stage in stages:
                compute = partial(_stage, stage)
                group.create_task(_consume(database, stage.input, stage.batch_bytes, compute))


def worker_lock(path: Path) -> AbstractContextManager[object]:
    try:
        return FileLock(path.with_suffix(".worker.lock")).acquire(blocking=False)
    except Timeout:
        raise TagwellError(
            f"A worker already runs on {path}, and the embedded runtime takes one. "
            "Stop it first. For more workers, use --kafka HOST:PORT."
        ) from None


async def _consume(database: Database, stream: str, batch_bytes: int, compute: Compute) -> None:
    next_tick = 0.0
    while True:
        metrics.LAG.labels(stream).set((await database.backlog(stream)).waiting)
        batch = database.unhandled(stream, BATCH_MESSAGES, batch_bytes)
        if batch or time.monotonic() >= next_tick:
            state = State(database.store(stream))
            outputs = await compute(batch, state)
            if batch or state.changes:
                database.finish(stream, batch, state.changes, outputs)
            metrics.count_batch(stream, [message.time for message in batch], outputs)
            next_tick = time.monotonic() + TICK_SECONDS
        await asyncio.sleep(0 if batch else POLL_SECONDS)


async def _intake(intake: Intake, stream: str, batch: Sequence[Message], _: State) -> list[Output]:
    return await intake.process(stream, batch)


async def _stage(stage: Stage, batch: Sequence[Message], state: State) -> list[Output]:
    decoded = [messages.decode(message.value or b"") for message in batch]
    return await stage.process(decoded, state, datetime.now(UTC))


async def _expire(database: Database) -> None:
    while True:
        database.expire(time.time())
        await asyncio.sleep(3600)
