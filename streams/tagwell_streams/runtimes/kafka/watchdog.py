"""Reports lag and losses, and ends a worker that is stalled or whose topics have gone wrong."""

import asyncio
import itertools
import logging
import time
from collections.abc import Callable, Mapping, Sequence

from aiokafka.errors import KafkaError

from tagwell_core.errors import TagwellError
from tagwell_streams import loss_log, metrics
from tagwell_streams.runtimes.kafka.intake import IntakeRunner
from tagwell_streams.runtimes.kafka.log import KafkaLog
from tagwell_streams.runtimes.kafka.runner import Runner
from tagwell_streams.topics import HANDLED

logger = logging.getLogger(__name__)
CHECK_SECONDS = 5
STALL_SECONDS = 300
CHECKS_PER_TOPIC_CHECK = 3


class Watchdog:
    """Checks that each stream with waiting messages makes progress.

    Faust and aiokafka can both hang while the process is alive.
    """

    def __init__(
        self,
        log: KafkaLog,
        intakes: Sequence[IntakeRunner],
        runners: Sequence[Runner],
        waiting_for_service: Callable[[], bool],
    ) -> None:
        self._log = log
        self._intakes = intakes
        self._runners = runners
        self._waiting_for_service = waiting_for_service
        self._progress: dict[str, tuple[object, float]] = {}
        """Each stream's last progress, and when it was last seen to be in order."""
        self._lagging: dict[Runner, set[tuple[int, int | None]]] = {
            runner: set() for runner in runners
        }
        self._loss_offsets: object = None
        self._ends: object = None
        self._waiting: dict[str, dict[int, int]] = {}

    async def run(self) -> None:
        """Run until cancelled. Raises if a stream stalls, or a topic's settings have gone wrong."""
        progress: list[dict[int, int]] = []
        has_lag = True
        for check in itertools.count():
            await asyncio.sleep(CHECK_SECONDS)
            is_full_check = check % CHECKS_PER_TOPIC_CHECK == 0
            before = progress
            progress = [each.committed for each in self._intakes] + [
                x.positions for x in self._runners
            ]
            # While nothing waits and nothing moves, the broker is asked less often.
            if not (is_full_check or has_lag or progress != before):
                continue
            try:
                if is_full_check:
                    await self._log.check_topics()
                await self._show_losses()
                for runner in self._runners:
                    await self._check_input(runner)
                waiting = await self._count_waiting(has_lag)
            except KafkaError as error:
                logger.warning("Kafka does not say how many messages wait: %r", error)
                continue
            has_lag = any(any(counts.values()) for counts in waiting.values())
            for stream, counts in waiting.items():
                metrics.LAG.labels(stream).set(sum(counts.values()))
            for intake in self._intakes:
                idle = not intake.is_behind(waiting[intake.stream])
                self._check(intake.stream, intake.committed, idle)
            for runner in self._runners:
                self._check_stage(runner, waiting[runner.stage.input])

    async def _count_waiting(self, had_lag: bool) -> dict[str, dict[int, int]]:
        """Count the waiting messages. If none waited and none came, one request tells."""
        ends = await self._log.all_end_offsets(HANDLED)
        if had_lag or ends != self._ends:
            self._waiting = {stream: await self._log.waiting(stream) for stream in HANDLED}
            self._ends = ends
        return self._waiting

    async def _check_input(self, runner: Runner) -> None:
        """Raise if a stage's input topic was deleted. The next start reads the new topic."""
        stream = runner.stage.input
        positions = runner.positions if runner.in_batches else {}
        committed = await self._log.committed(stream)
        ends = await self._log.end_offsets(stream)
        for partition, position in positions.items():
            # Kafka drops a group's offsets with their topic, but the runner may commit again.
            if position and (committed[partition].offset < 0 or ends[partition] < position):
                raise TagwellError(
                    f"The Kafka topic {self._log.cluster.topic(stream)} was deleted or "
                    "truncated. Start the worker again, and it will read what is there now."
                )

    def _check_stage(self, runner: Runner, waiting: Mapping[int, int]) -> None:
        """Check a stage, and have it fetch again if it starves while messages wait."""
        app = runner.app
        behind = {
            (partition, runner.positions.get(partition))
            for partition in app.partitions
            if waiting[partition]
        }
        runner.rewind |= app.starved and bool(behind & self._lagging[runner])
        self._lagging[runner] = behind
        idle = app.generation is not None and not behind
        self._check(runner.stage.input, (runner.positions, app.recovered), idle)

    def _check(self, stream: str, progress: object, idle: bool) -> None:
        """Raise if a stream that is neither idle nor waiting for another service has stalled."""
        now = time.monotonic()
        before, since = self._progress.get(stream, (None, now))
        if progress != before or idle or self._waiting_for_service():
            self._progress[stream] = (progress, now)
        elif now - since > STALL_SECONDS:
            raise RuntimeError(f"No progress on {stream} for {STALL_SECONDS} s.")

    async def _show_losses(self) -> None:
        """Update the gauges of lost messages, if their stream has changed."""
        log = self._log
        offsets = (await log.first_offsets(loss_log.STREAM), await log.end_offsets(loss_log.STREAM))
        if offsets != self._loss_offsets:
            metrics.show_losses(await loss_log.recent(log))
            self._loss_offsets = offsets
