"""A worker: intake and the stages on either runtime, kept in step with settings and models."""

import asyncio
import gc
import logging
from contextlib import suppress

import msgspec

from tagwell.config.connections import embedded_file, find_cluster, remote_models
from tagwell.config.home import Home
from tagwell.config.settings import read_settings
from tagwell_core.errors import TagwellError
from tagwell_models.model_config import (
    TaskOptions,
)
from tagwell_models.serving.http_client import RemoteModels
from tagwell_models.tasks import Task
from tagwell_streams import metrics
from tagwell_streams.intake.stage import Intake
from tagwell_streams.runtimes.embedded.worker import run_embedded
from tagwell_streams.stages.pipeline import stages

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
            from tagwell_streams.runtimes.kafka.worker import run_on_kafka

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
                if live and TaskOptions.of(live.config).template == task.template:
                    tasks[name] = msgspec.structs.replace(task, stream=tasks[name].stream)
        await asyncio.sleep(FOLLOW_SECONDS)


async def _probe(models: RemoteModels) -> None:
    while True:
        try:
            metrics.MODEL_SERVER_UP.set(await models.describe() is not None)
        except TagwellError:
            metrics.MODEL_SERVER_UP.set(0)
        await asyncio.sleep(PROBE_SECONDS)
