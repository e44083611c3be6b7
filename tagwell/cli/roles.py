"""The commands that run roles: up, worker, scheduler, collector, console and serve."""

import asyncio
import logging
import os

from tagwell.cli.options import Host, Kafka

logger = logging.getLogger(__name__)


def up(kafka: Kafka = None, host: Host = None) -> None:
    """Run every role on this machine, and restart one that dies."""
    from tagwell.config.home import Home
    from tagwell.roles.lifecycle import run_role
    from tagwell.roles.supervisor import run_everything

    run_role("up", lambda: run_everything(Home.open(), kafka, host))


def worker(kafka: Kafka = None, host: Host = None) -> None:
    """Run intake, tagging, the page-view join, profiles and drift. On Kafka, any number may run."""
    from tagwell.config.home import Home
    from tagwell.roles.lifecycle import own_metrics, run_role
    from tagwell.roles.worker import run_worker

    async def role() -> None:
        home = Home.open()
        async with own_metrics(host or home.settings.host, home.settings.ports.worker):
            await run_worker(home, kafka)

    run_role("worker", role)


def scheduler(kafka: Kafka = None, host: Host = None) -> None:
    """Start refreshes and discovery runs, on their schedules and on drift."""
    from tagwell.config.home import Home
    from tagwell.roles.lifecycle import own_metrics, run_role
    from tagwell.roles.scheduler import run_scheduler

    async def role() -> None:
        home = Home.open()
        async with own_metrics(host or home.settings.host, home.settings.ports.scheduler):
            await run_scheduler(home, kafka)

    run_role("scheduler", role)


def collector(kafka: Kafka = None, host: Host = None) -> None:
    """Take events over HTTP, as Segment does, and fetch the pages of listed sites."""
    from tagwell.collector.role import run_collector
    from tagwell.config.home import Home
    from tagwell.roles.lifecycle import run_role

    async def role() -> None:
        home = Home.open()
        await run_collector(home, kafka, host or home.settings.host)

    run_role("collector", role)


def console(kafka: Kafka = None, host: Host = None) -> None:
    """Serve the web console and its API, keep its store up to date, and announce surges."""
    from tagwell.config.home import Home
    from tagwell.roles.lifecycle import run_role

    async def role() -> None:
        from tagwell.console.role import run_console

        home = Home.open()
        await run_console(home, kafka, host or home.settings.host)

    run_role("console", role)


def serve(host: Host = None) -> None:
    """Run the model server. On first use it downloads and exports the base models."""
    from tagwell.config.connections import token
    from tagwell.config.home import Home
    from tagwell.roles.lifecycle import check_host, listening, run_role

    # NumPy's own threads would spin beside the models'.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

    async def role() -> None:
        home = Home.open()
        settings = home.settings
        check_host(host or settings.host)
        from tagwell.services.bootstrap_models import ENTITY_MODELS, ensure_model
        from tagwell_models.serving.server import create_app

        names = [*settings.tasks, *ENTITY_MODELS]
        for name in names:
            await asyncio.to_thread(ensure_model, home, name)
        app = create_app(home.registry, settings.models, names, token())
        async with listening(app, host or settings.host, [settings.ports.model_server]) as url:
            logger.info("The model server is at %s.", url)
            await asyncio.Future()

    run_role("serve", role)
