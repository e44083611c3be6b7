"""The commands that run roles: up, worker and serve."""

import asyncio
import logging
import os
from contextlib import AsyncExitStack

from tagwell.commands.options import Host, Kafka

logger = logging.getLogger(__name__)
WORKER_PORTS = 32
"""Each further worker on a machine takes the next free port."""


def up(kafka: Kafka = None, host: Host = None) -> None:
    """Run the model server and a worker on this machine, and restart one that dies."""
    from tagwell.home import Home
    from tagwell.roles import run_role
    from tagwell.supervisor import run_everything

    run_role("up", lambda: run_everything(Home.open(), kafka, host))


def worker(kafka: Kafka = None, host: Host = None) -> None:
    """Run intake, tagging and the page-view join. On Kafka, any number may run."""
    from streams.embedded.worker import run_embedded
    from streams.intake.stage import Intake
    from streams.pipeline import stages
    from tagwell.connections import embedded_file, find_cluster, remote_models
    from tagwell.home import Home
    from tagwell.roles import SUPERVISED, listening, metrics_app, run_role

    async def role() -> None:
        home = Home.open()
        settings, cluster = home.settings, find_cluster(home, kafka)
        async with AsyncExitStack() as stack:
            if not os.environ.get(SUPERVISED):
                ports = range(settings.ports.worker, settings.ports.worker + WORKER_PORTS)
                site = listening(metrics_app(), host or settings.host, ports)
                logger.info("Metrics are at %s/metrics.", await stack.enter_async_context(site))
            models = await stack.enter_async_context(remote_models(home))
            intake = Intake(settings.tasks, settings.streams, models)
            pipeline = stages(settings.tasks, settings.streams, models)
            if cluster is None:
                logger.info("Running on the embedded runtime in %s.", home.path)
                await run_embedded(embedded_file(home), intake, pipeline)
            else:
                from streams.kafka.worker import run_on_kafka

                logger.info("Running on Kafka at %s.", cluster.servers)
                folder = home.path / "state"
                await run_on_kafka(cluster, folder, intake, pipeline, lambda: models.waiting)

    run_role("worker", role)


def serve(host: Host = None) -> None:
    """Run the model server. On first use it downloads and exports the base models."""
    from tagwell.connections import token
    from tagwell.home import Home
    from tagwell.roles import check_host, listening, run_role

    async def role() -> None:
        home = Home.open()
        settings = home.settings
        check_host(host or settings.host)
        from models.server.app import create_app
        from tagwell.provision import ENTITY_MODELS, ensure_model

        names = [*settings.tasks, *ENTITY_MODELS]
        for name in names:
            await asyncio.to_thread(ensure_model, home, name)
        app = create_app(home.registry, settings.models, names, token())
        async with listening(app, host or settings.host, [settings.ports.model_server]) as url:
            logger.info("The model server is at %s.", url)
            await asyncio.Future()

    run_role("serve", role)
