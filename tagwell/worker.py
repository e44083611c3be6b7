"""A worker: intake and the stages on either runtime, kept in step with settings and models."""

import asyncio
import gc
import logging
from contextlib import suppress

import msgspec

from models.errors import TagwellError
from models.remote import RemoteModels
from models.tasks import Task, built_with
from streams import metrics
from streams.embedded.worker import run_embedded
from streams.intake.stage import Intake
from streams.pipeline import stages
from tagwell.connections import embedded_file, find_cluster, remote_models
from tagwell.home import Home
from tagwell.settings import read_settings

logger = logging.getLogger(__name__)
FOLLOW_SECONDS = 1
PROBE_SECONDS = 5


async def run_worker(home: Home, kafka: str | None) -> None:
    """Runs until it is cancelled."""
    settings, cluster, tasks = home.settings, find_cluster(home, kafka), dict(home.settings.tasks)
    metrics.start_counters(tasks)
    # A batch makes thousands of objects and no cycles, so collecting after each 700 is waste.
    gc.set_threshold(100_000)
    async with remote_models(home) as models, asyncio.TaskGroup() as group:
        group.create_task(_follow_templates(home, tasks))
        group.create_task(_probe(models))
        intake = Intake(tasks, settings.streams, models)
        pipeline = stages(tasks, settings.streams, settings.drift, settings.audience, models)
        if cluster is None:
            logger.info("Running on the embedded runtime in %s.", home.path)
            await run_embedded(embedded_file(home), intake, pipeline)
        else:
            from streams.kafka.worker import run_on_kafka

            logger.info("Running on Kafka at %s.", cluster.servers)
            folder = home.path / "state"
            await run_on_kafka(cluster, folder, intake, pipeline, lambda: models.waiting)


async def _follow_templates(home: Home, tasks: dict[str, Task]) -> None:
    """A promotion or a rollback may bring another template. An edit waits for its model."""
    seen, written = None, {}
    while True:
        with suppress(TagwellError, OSError):
            if (changed := home.settings_file.stat().st_mtime_ns) != seen:
                seen, written = changed, read_settings(home.settings_file).tasks
            for name, task in written.items():
                live = name in tasks and task != tasks[name] and home.registry.live(name)
                if live and built_with(live.config)["template"] == task.template:
                    tasks[name] = msgspec.structs.replace(task, stream=tasks[name].stream)
        await asyncio.sleep(FOLLOW_SECONDS)


async def _probe(models: RemoteModels) -> None:
    while True:
        try:
            metrics.MODEL_SERVER_UP.set(await models.describe() is not None)
        except TagwellError:
            metrics.MODEL_SERVER_UP.set(0)
        await asyncio.sleep(PROBE_SECONDS)
