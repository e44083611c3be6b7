"""tagwell adapt"""

from typing import Annotated

import typer

from tagwell.cli.options import Kafka
from tagwell.cli.terminal import TERMINAL, emit_json


def adapt(
    task: Annotated[str, typer.Argument(metavar="TASK")],
    file: Annotated[
        str | None,
        typer.Argument(metavar="[FILE]", help="Rows with no labels. Else the task's stream."),
    ] = None,
    kafka: Kafka = None,
) -> None:
    """Learn from unlabelled records, and distil a fast student for long texts."""
    from tagwell.config.home import Home
    from tagwell.services.adapt import adapt_task

    run = adapt_task(Home.open(), task, file, kafka, TERMINAL)
    emit_json(run)
    if run.outcome != "promoted":
        raise typer.Exit(1)
