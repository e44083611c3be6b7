"""Runs a worker on Kafka: intake, a Faust app for each stage, and a watchdog.

Any failure ends the whole worker. What it had not committed is read again by the next one.
"""

import asyncio
import gc
import itertools
import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from tagwell_core import health
from tagwell_streams.intake.stage import Intake
from tagwell_streams.runtimes.kafka.cluster import Cluster
from tagwell_streams.runtimes.kafka.compaction import keep_compacting
from tagwell_streams.runtimes.kafka.intake import IntakeRunner
from tagwell_streams.runtimes.kafka.log import KafkaLog
from tagwell_streams.runtimes.kafka.runner import Runner
from tagwell_streams.runtimes.kafka.watchdog import Watchdog
from tagwell_streams.stages.base import CachingStage, Stage
from tagwell_streams.topics import INTAKE_INPUTS

logger = logging.getLogger(__name__)
STOP_SECONDS = 10


async def run_on_kafka(
    cluster: Cluster,
    folder: Path,
    intake: Intake,
    stages: Sequence[Stage],
    waiting_for_service: Callable[[], bool],
) -> None:
    """Run intake and the stages until cancelled. `folder` holds the local state."""
    # Each Faust app collects garbage three times in a rebalance, which holds up the heartbeats.
    # Frozen, the modules that make up most of the heap are skipped.
    gc.freeze()
    async with KafkaLog.open(cluster) as log:
        for promise in log.unkept_promises:
            logger.warning("On this cluster, %s", promise)
        runners: list[Runner] = []

        async def are_recovered() -> bool:
            return bool(runners) and all(runner.in_batches for runner in runners)

        # State that was recovered from one cluster means nothing on another.
        with (
            _free_folder(
                folder / await log.cluster_id() / cluster.group("workers")
            ) as state_folder,
            health.probing("state", are_recovered),
        ):
            intakes = [IntakeRunner(log, intake, stream) for stream in INTAKE_INPUTS]
            runners = [Runner(log, stage, state_folder) for stage in stages]
            caching = [stage for stage in stages if isinstance(stage, CachingStage)]

            def is_waiting() -> bool:
                return waiting_for_service() or any(stage.is_loading for stage in caching)

            try:
                async with asyncio.TaskGroup() as group:
                    for stage in caching:
                        # In the stage's own folder, which a `forget` deletes if no worker has it.
                        group.create_task(stage.follow(log, state_folder / stage.input))
                    group.create_task(Watchdog(log, intakes, runners, is_waiting).run())
                    group.create_task(keep_compacting(log))
                    for intake_runner in intakes:
                        group.create_task(intake_runner.run())
                    for runner in runners:
                        group.create_task(runner.app.run())
                        group.create_task(runner.run())
            except asyncio.CancelledError:
                # Leaving the groups hands the partitions over now, not at the session timeout.
                stops = [asyncio.create_task(runner.app.stop()) for runner in runners]
                await asyncio.wait(stops, timeout=STOP_SECONDS)
                raise


@contextmanager
def _free_folder(parent: Path) -> Iterator[Path]:
    """Lock and yield the first numbered folder that no other worker holds.

    RocksDB allows one process, so each worker on a machine needs a folder of its own.
    """
    for number in itertools.count():
        folder = parent / str(number)
        folder.mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(folder / "lock").acquire(blocking=False)
        except Timeout:
            continue
        with lock:
            yield folder
        return
