"""tagwell predict"""

import asyncio
from typing import Annotated

import typer

from tagwell.cli.options import File


def predict(task: Annotated[str, typer.Argument(metavar="TASK")], file: File) -> None:
    """Print a task's tag and its ten likeliest labels for each row. Needs no services."""
    from tagwell.config.home import Home

    home = Home.open()
    home.task(task)
    from tagwell.services.predict import predict_file

    if not asyncio.run(predict_file(home, task, file)):
        raise typer.Exit(1)
