"""tagwell eval"""

from pathlib import Path
from typing import Annotated

import typer

from tagwell.cli.options import File, Json


def evaluate(
    task: Annotated[str, typer.Argument(metavar="TASK")],
    file: File,
    as_json: Json = False,
    version: Annotated[int | None, typer.Option(metavar="N", help="Else the live one.")] = None,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Else under reports/ in the home folder.")
    ] = None,
) -> None:
    """Score a task's model on labelled rows: scores, coverage, confusions and an HTML report."""
    from tagwell.config.home import Home

    home = Home.open()
    home.task(task)
    from tagwell.services.evaluate import evaluate_file

    evaluate_file(home, task, file, version, report, as_json)
