"""tagwell refresh"""

from typing import Annotated, Literal

import typer

from tagwell.cli.options import Kafka
from tagwell.cli.terminal import TERMINAL, emit_json
from tagwell_models.interface import ENTITIES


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
    from tagwell.config.home import Home
    from tagwell.services import retrain

    home = Home.open()
    names = tasks or list(home.settings.tasks)
    for name in names:
        if name != ENTITIES or dry_run:
            home.task(name)
    if dry_run:
        for name in names:
            decision = retrain.plan_refresh(home, name, kafka, TERMINAL, again=again)
            emit_json({"task": name, "decision": decision.action, "reason": decision.reason})
        return
    failed = False
    for name in names:
        run = retrain.refresh(home, name, kafka, trigger, TERMINAL, again=again)
        if run:
            emit_json(run)
            failed |= run.outcome in ("failed", "rejected")
    if failed:
        raise typer.Exit(1)
