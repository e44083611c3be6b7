"""tagwell train"""

from typing import Annotated

import typer

from tagwell.commands.options import File, Kafka, Template
from trainers.methods.table import METHODS, check_method


def train(
    task: Annotated[str, typer.Argument(metavar="TASK")],
    file: File,
    taxonomy: Annotated[
        str | None,
        typer.Option(
            metavar="FILE", help="Else the task's own, or for a new task the file's labels."
        ),
    ] = None,
    multi_label: Annotated[
        bool, typer.Option("--multi-label", help="A text may have several labels, or none.")
    ] = False,
    method: Annotated[str, typer.Option(metavar="M", help=f"{', '.join(METHODS)}.")] = "auto",
    template: Template = None,
    precision: Annotated[
        float | None,
        typer.Option(min=0.01, max=1, help="The share of answers that must be right. Else 0.9."),
    ] = None,
    minutes: Annotated[
        float | None, typer.Option(min=0.01, help="The time budget. Else training.minutes.")
    ] = None,
    kafka: Kafka = None,
) -> None:
    """Learn a task from rows with `label` or `labels`. It goes live if it passes the gate."""
    from tagwell.home import Home
    from tagwell.terminal import say

    check_method(method)
    home = Home.open()
    from tagwell.training import Choices, train_file

    try:
        train_file(
            home,
            task,
            file,
            Choices(method, taxonomy, multi_label, template, precision, minutes, kafka),
        )
    except KeyboardInterrupt:
        say("Stopped. Run the same command to go on from here.")
        raise typer.Exit(130) from None
