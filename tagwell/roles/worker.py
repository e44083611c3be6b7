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
from tagwell_models.model_config import TaskOptions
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
    """Run intake and the stages until cancelled."""
    settings = home.settings
    cluster = find_cluster(home, kafka)
    tasks = dict(settings.tasks)
    metrics.start_counters(tasks)
    # A batch makes thousands of objects and no cycles, so collecting after each 700 is waste.
    gc.set_threshold(100_000)
    async with remote_models(home) as models, asyncio.TaskGroup() as group:
        group.create_task(_follow_templates(home, tasks))
        group.create_task(_probe_model_server(models))
        intake = Intake(tasks, settings.streams, models)
        pipeline = stages(tasks, settings.streams, settings.drift, settings.audience, models)
        if cluster is None:
            logger.info("Running on the embedded runtime in %s.", home.path)
            await run_embedded(embedded_file(home), intake, pipeline)
        else:
            from tagwell_streams.runtimes.kafka.worker import run_on_kafka

            logger.info("Running on Kafka at %s.", cluster.servers)
            folder = home.path / "state"
            registry = intake.decoder.registry
            await run_on_kafka(
                cluster, folder, intake, pipeline, lambda: models.waiting or registry.waiting
            )


async def _follow_templates(home: Home, tasks: dict[str, Task]) -> None:
    """Update `tasks` in place when a promotion or a rollback brings another template.

    A template that the user has edited waits until a model that was built with it is live.
    """
    read_at = None
    written: dict[str, Task] = {}
    while True:
        with suppress(TagwellError, OSError):
            modified_at = home.settings_file.stat().st_mtime_ns
            if modified_at != read_at:
                written = read_settings(home.settings_file).tasks
                read_at = modified_at
            for name, task in written.items():
                if name not in tasks or task == tasks[name]:
                    continue
                live = home.registry.live(name)
                if live and TaskOptions.of(live.config).template == task.template:
                    tasks[name] = msgspec.structs.replace(task, stream=tasks[name].stream)
        await asyncio.sleep(FOLLOW_SECONDS)


async def _probe_model_server(models: RemoteModels) -> None:
    """Keep the gauge that says whether the model server is up."""
    while True:
        try:
            metrics.MODEL_SERVER_UP.set(await models.describe() is not None)
        except TagwellError:
            metrics.MODEL_SERVER_UP.set(0)
        await asyncio.sleep(PROBE_SECONDS)
