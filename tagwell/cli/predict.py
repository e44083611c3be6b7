"""tagwell predict"""

import asyncio
from typing import Annotated

import typer

from tagwell.cli.options import File
from tagwell.cli.terminal import TERMINAL, emit_json


def predict(task: Annotated[str, typer.Argument(metavar="TASK")], file: File) -> None:
    """Print a task's tag and its ten likeliest labels for each row. Needs no services."""
    from tagwell.config.home import Home

    home = Home.open()
    home.task(task)
    from tagwell.services.predict import predict_file

    async def print_tags() -> int:
        bad_rows = 0
        async for tag in predict_file(home, task, file, TERMINAL):
            emit_json(tag)
            bad_rows += "error" in tag
        return bad_rows

    if asyncio.run(print_tags()):
        raise typer.Exit(1)
