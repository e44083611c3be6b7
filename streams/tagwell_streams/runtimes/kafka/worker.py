"""A worker on Kafka: intake, a Faust app for each stage, and a watchdog.

Any failure ends the whole worker. What it had not committed is read again by the next one.
"""

import asyncio
import itertools
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from aiokafka.errors import KafkaError
from filelock import FileLock, Timeout

from tagwell_streams import metrics
from tagwell_streams.intake.stage import Intake
from tagwell_streams.runtimes.kafka.cluster import Cluster
from tagwell_streams.runtimes.kafka.intake import run_intake
from tagwell_streams.runtimes.kafka.log import KafkaLog
from tagwell_streams.runtimes.kafka.runner import Runner
from tagwell_streams.stages.base import Stage
from tagwell_streams.topics import HANDLED, INTAKE_INPUTS

CHECK_SECONDS = 5
STALL_SECONDS = 300
STOP_SECONDS = 10


async def run_on_kafka(
    cluster: Cluster,
    folder: Path,
    intake: Intake,
    stages: Sequence[Stage],
    waiting_for_models: Callable[[], bool],
) -> None:
    """Runs until it is cancelled."""
    async with KafkaLog.open(cluster) as log:
        # State that was recovered from one cluster means nothing on another.
        with _free_folder(folder / await log.cluster_id() / cluster.group("workers")) as own:
            runners = [Runner(log, stage, own) for stage in stages]
            try:
                async with asyncio.TaskGroup() as group:
                    group.create_task(_watch(log, runners, waiting_for_models))
                    for stream in INTAKE_INPUTS:
                        group.create_task(run_intake(log, intake, stream))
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
    """RocksDB takes one process, so each worker on a machine gets a folder of its own."""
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


async def _watch(log: KafkaLog, runners: Sequence[Runner], excused: Callable[[], bool]) -> None:
    """Report lag, and end a worker that has work but makes no progress: Faust can hang so."""
    last: dict[Runner, tuple[object, float]] = dict.fromkeys(runners, (None, 0))
    lagging: dict[Runner, set[tuple[int, int | None]]] = {runner: set() for runner in runners}
    while True:
        await asyncio.sleep(CHECK_SECONDS)
        try:
            waiting = {stream: await log.waiting(stream) for stream in HANDLED}
        except KafkaError:
            continue
        for stream, counts in waiting.items():
            metrics.LAG.labels(stream).set(sum(counts.values()))
        for runner, (before, since) in last.items():
            app, counts = runner.app, waiting[runner.stage.input]
            behind = {(n, runner.positions.get(n)) for n in app.partitions if counts[n]}
            runner.rewind |= app.starved and bool(behind & lagging[runner])
            lagging[runner], progress = behind, (runner.positions, app.recovered)
            idle = app.generation is not None and not behind
            if progress != before or idle or excused():
                last[runner] = (progress, time.monotonic())
            elif time.monotonic() - since > STALL_SECONDS:
                raise RuntimeError(f"No progress on {runner.stage.input} for {STALL_SECONDS} s.")
