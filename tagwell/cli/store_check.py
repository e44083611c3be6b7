"""Makes the commands that change the store check first that it is the cluster's."""

import asyncio
import functools
import os
from collections.abc import Callable
from typing import Any

import typer


def checks_store(command: Callable[..., None]) -> Callable[..., None]:
    """Make a command refuse to run if a cluster is named, and has another store."""

    @functools.wraps(command)
    def checked(**given: Any) -> None:
        from tagwell.config.connections import check_store_if_reachable
        from tagwell.config.home import Home

        home = Home.open()
        kafka = given.get("kafka") or os.environ.get("TAGWELL_KAFKA")
        if kafka or home.settings.kafka.servers:
            asyncio.run(check_store_if_reachable(home, kafka))
        command(**given)

    return checked


def group_checks_store(group: typer.Typer) -> typer.Typer:
    """Apply `checks_store` to each command of a group."""
    for command in group.registered_commands:
        if command.callback:
            command.callback = checks_store(command.callback)
    return group
