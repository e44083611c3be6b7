"""tagwell train"""

from typing import Annotated

import typer

from tagwell.cli.options import FORMATS, Kafka, Template
from tagwell.cli.terminal import TERMINAL, emit_json, say
from tagwell_core.errors import TagwellError
from tagwell_models.interface import ENTITIES
from tagwell_trainers.methods.registry import METHODS, check_method


def train(
    task: Annotated[str, typer.Argument(metavar="TASK", help=f"Or `{ENTITIES}`.")],
    file: Annotated[
        str | None, typer.Argument(metavar="FILE", help=f"{FORMATS} Optional for `{ENTITIES}`.")
    ] = None,
    taxonomy: Annotated[
        str | None,
        typer.Option(
            metavar="FILE", help="Else the task's own, or for a new task the file's labels."
        ),
    ] = None,
    multi_label: Annotated[
        bool, typer.Option("--multi-label", help="A text may have several labels, or none.")
    ] = False,
    add: Annotated[
        bool, typer.Option("--add", help="Keep the live model's examples beside the file's.")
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
    """Learn a task from rows with `label` or `labels`. It goes live if it passes the gate.

    `entities` needs no labels: it distils the NER model on your pages, to run several times faster.
    """
    from tagwell.config.home import Home

    check_method(method)
    home = Home.open()
    try:
        if task == ENTITIES:
            if taxonomy or multi_label or add or template or precision or method != "auto":
                raise TagwellError(f"`train {ENTITIES}` takes only --minutes and --kafka.")
            from tagwell.services.distil_entities import train_entities

            emit_json(train_entities(home, file, kafka, minutes, TERMINAL))
        elif file is None:
            raise TagwellError(f"Give a file of labels: tagwell train {task} FILE")
        else:
            from tagwell.services.train import TrainOptions, train_file

            options = TrainOptions(
                method=method,
                taxonomy=taxonomy,
                multi_label=multi_label,
                add=add,
                template=template,
                precision=precision,
                minutes=minutes,
                kafka=kafka,
            )
            emit_json(train_file(home, task, file, options, TERMINAL))
    except KeyboardInterrupt:
        say("Stopped. Run the same command to go on from here.")
        raise typer.Exit(130) from None
