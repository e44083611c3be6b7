"""The tagging stage: it keeps each record's newest version, and infers only what changed."""

import asyncio
import time
from collections.abc import Mapping, Sequence
from datetime import datetime
from pathlib import Path

from tagwell_models.interface import ModelClient
from tagwell_models.tasks import Task
from tagwell_streams.accounts.directory import Directory, FollowedDirectory
from tagwell_streams.log import Log, Output, Route
from tagwell_streams.messages import Internal, Wake
from tagwell_streams.settings import StreamSettings
from tagwell_streams.stages.base import State
from tagwell_streams.stages.tagging.batch import TaggingBatch
from tagwell_streams.stages.tagging.sweep_throttle import SweepThrottle
from tagwell_streams.topics import internal

CPU_BATCH_BYTES = 48 * 1024
GPU_BATCH_BYTES = 512 * 1024
"""A GPU needs a larger batch to be kept busy."""


class TaggingStage:
    """Tags the records of one stream.

    Each stream has a stage of its own, so that a backlog of pages never delays a registration.
    """

    def __init__(
        self,
        stream: str,
        tasks: Mapping[str, Task],
        models: ModelClient,
        settings: StreamSettings | None = None,
        directory: Directory | None = None,
    ) -> None:
        """The worker may change a task's template in `tasks` while the stage runs."""
        self.stream = stream
        self.input = internal(stream)
        self._tasks = tasks
        self._models = models
        self._settings = settings or StreamSettings()
        self._throttle = SweepThrottle()
        self._accounts = FollowedDirectory(directory)

    @property
    def batch_bytes(self) -> int:
        return GPU_BATCH_BYTES if self._models.on_gpu else CPU_BATCH_BYTES

    @property
    def is_loading(self) -> bool:
        return not self._accounts.loaded.is_set()

    async def follow(self, log: Log, folder: Path) -> None:
        """Follow the companies that registrations are matched to. Other streams need none."""
        if self.stream == "registrations":
            await self._accounts.follow(log, folder / "accounts")

    async def process(
        self, messages: Sequence[Internal], state: State, now: datetime
    ) -> list[Output]:
        """Apply the live messages, and then sweep a slice of any stale records."""
        await self._accounts.loaded.wait()
        live = [message for message in messages if not isinstance(message, Wake)]
        outputs: list[Output] = []
        batch = self.open(state, now)
        if live:
            with self._throttle.live():
                await batch.prepare(live)
                outputs = [output for message in live for output in await batch.apply(message)]
        elif batch.sweep.records:
            await batch.prepare([])
        if self.stream == "pages":
            moves, has_more = batch.move_outdated_pages()
            outputs += moves
            if has_more:
                outputs.append(Wake("moves").to(self.stream, Route.SAME_PARTITION))
        outputs += batch.adopt_registrations()
        outputs += batch.sweep_accounts()
        if batch.sweep.stale:
            # Lets the worker's other partitions say that they have live records.
            await asyncio.sleep(0)
            plan = self._throttle.next_slice(batch_had_live=bool(live), on_gpu=self._models.on_gpu)
            if plan:
                began = time.monotonic()
                keys = await batch.next_stale(plan)
                outputs += await batch.reinfer(keys)
                self._throttle.record(plan, len(keys), time.monotonic() - began)
            outputs.append(Wake("sweep").to(self.stream, Route.SAME_PARTITION))
        return outputs + batch.close()

    def open(self, state: State, now: datetime) -> TaggingBatch:
        """Start a batch with the tasks and templates as they are now."""
        tasks = {name: task for name, task in self._tasks.items() if task.stream == self.stream}
        directory = self._accounts.directory
        return TaggingBatch(self.stream, tasks, self._settings, self._models, directory, state, now)
