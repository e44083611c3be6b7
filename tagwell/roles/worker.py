"""A worker: intake and the stages on either runtime, kept in step with settings and models."""

import asyncio
import gc
import logging

from tagwell.config.cluster_store import claim_if_free
from tagwell.config.connections import embedded_file, find_cluster, open_log, remote_models
from tagwell.config.home import Home
from tagwell.config.live_tasks import LiveTasks
from tagwell_core.errors import TagwellError
from tagwell_models.serving.http_client import RemoteModels
from tagwell_streams import metrics
from tagwell_streams.intake.stage import Intake
from tagwell_streams.runtimes.embedded.worker import run_embedded
from tagwell_streams.stages.pipeline import stages

logger = logging.getLogger(__name__)
PROBE_SECONDS = 5


async def run_worker(home: Home, kafka: str | None) -> None:
    """Run intake and the stages until cancelled."""
    settings = home.settings
    cluster = find_cluster(home, kafka)
    if cluster:
        async with open_log(home, kafka) as log:
            await claim_if_free(home, log)
    tasks = await asyncio.to_thread(LiveTasks, home)
    metrics.start_counters(tasks)
    # A batch makes thousands of objects and no cycles, so collecting after each 700 is waste.
    gc.set_threshold(100_000)
    async with remote_models(home) as models, asyncio.TaskGroup() as group:
        group.create_task(_probe_model_server(models))
        intake = Intake(
            tasks, settings.streams, models, contact_fields=settings.audience.contact_fields
        )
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


async def _probe_model_server(models: RemoteModels) -> None:
    """Keep the gauge that says whether the model server is up."""
    while True:
        try:
            metrics.MODEL_SERVER_UP.set(await models.describe() is not None)
        except TagwellError:
            metrics.MODEL_SERVER_UP.set(0)
        await asyncio.sleep(PROBE_SECONDS)
