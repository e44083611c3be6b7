"""tagwell refresh"""

from typing import Annotated, Literal

import typer

from models.client import ENTITIES
from tagwell.commands.options import Kafka


def refresh(
    tasks: Annotated[
        list[str] | None, typer.Argument(metavar="[TASK]...", help="Else every task.")
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Only say what would happen, and why.")
    ] = False,
    again: Annotated[
        bool,
        typer.Option("--again", help="Even on labels that missed the gate or were rolled back."),
    ] = False,
    kafka: Kafka = None,
    trigger: Annotated[
        Literal["command", "schedule", "drift"], typer.Option(hidden=True)
    ] = "command",
) -> None:
    """Train each task on the labels that have arrived, if that is called for."""
    from tagwell import refreshing
    from tagwell.home import Home

    home = Home.open()
    names = tasks or list(home.settings.tasks)
    for name in names:
        if name != ENTITIES or dry_run:
            home.task(name)
    if dry_run:
        for name in names:
            refreshing.dry_run(home, name, kafka, again)
    elif [name for name in names if not refreshing.refresh(home, name, kafka, trigger, again)]:
        raise typer.Exit(1)
