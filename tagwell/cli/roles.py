"""The commands that run roles: up, and one for each role."""

import os
from collections.abc import Awaitable, Callable
from typing import NoReturn

from tagwell.cli.options import Host, Kafka
from tagwell.cli.terminal import log_to_stderr


def run_with_logging(name: str, role: Callable[[], Awaitable[None]]) -> NoReturn:
    """Run a role until it is stopped, with its name on each line of the log."""
    from tagwell.config.connections import when_store_answers
    from tagwell.roles.lifecycle import run_role

    log_to_stderr(name)
    run_role(lambda: when_store_answers(role))


def up(kafka: Kafka = None, host: Host = None) -> None:
    """Run every role on this machine, and restart one that dies."""
    from tagwell.config.home import Home
    from tagwell.roles.supervisor import run_everything

    run_with_logging("up", lambda: run_everything(Home.open(), kafka, host))


def worker(kafka: Kafka = None, host: Host = None) -> None:
    """Run intake, tagging, the page-view join, profiles and drift. On Kafka, any number may run."""
    from tagwell.config.home import Home
    from tagwell.roles.lifecycle import own_metrics
    from tagwell.roles.worker import run_worker

    async def role() -> None:
        home = Home.open()
        async with own_metrics(host or home.settings.host, home.settings.ports.worker):
            await run_worker(home, kafka)

    run_with_logging("worker", role)


def scheduler(kafka: Kafka = None, host: Host = None) -> None:
    """Start refreshes and discovery runs, on their schedules and on drift."""
    from tagwell.config.home import Home
    from tagwell.roles.lifecycle import own_metrics
    from tagwell.roles.scheduler import run_scheduler

    async def role() -> None:
        home = Home.open()
        async with own_metrics(host or home.settings.host, home.settings.ports.scheduler):
            await run_scheduler(home, kafka)

    run_with_logging("scheduler", role)


def collector(kafka: Kafka = None, host: Host = None) -> None:
    """Take events over HTTP, as Segment does, and fetch the pages of listed sites."""
    from tagwell.collector.role import run_collector
    from tagwell.config.home import Home

    async def role() -> None:
        home = Home.open()
        await run_collector(home, kafka, host or home.settings.host)

    run_with_logging("collector", role)


def console(kafka: Kafka = None, host: Host = None) -> None:
    """Serve the web console and its API, keep its store up to date, and announce surges."""
    from tagwell.config.home import Home

    async def role() -> None:
        from tagwell.console.role import run_console

        home = Home.open()
        await run_console(home, kafka, host or home.settings.host)

    run_with_logging("console", role)


def destinations(kafka: Kafka = None, host: Host = None) -> None:
    """Deliver output streams to webhooks, Slack and Parquet files."""
    from tagwell.config.home import Home
    from tagwell.destinations.role import run_destinations
    from tagwell.roles.lifecycle import own_metrics

    async def role() -> None:
        home = Home.open()
        async with own_metrics(host or home.settings.host, home.settings.ports.destinations):
            await run_destinations(home, kafka)

    run_with_logging("destinations", role)


def serve(host: Host = None) -> None:
    """Run the model server. On first use it downloads and exports the base models."""
    # NumPy's own threads would spin beside the models'.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from tagwell.config.home import Home
    from tagwell.roles.model_server import run_model_server

    async def role() -> None:
        home = Home.open()
        await run_model_server(home, host or home.settings.host)

    run_with_logging("serve", role)
