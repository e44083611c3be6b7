"""tagwell send"""

import asyncio
from typing import Annotated

import typer

from tagwell.cli.options import File, InputStream, Kafka
from tagwell.cli.terminal import TERMINAL, say
from tagwell_core.errors import TagwellError
from tagwell_core.plurals import counted


def send(
    stream: InputStream,
    file: File,
    kafka: Kafka = None,
    task: Annotated[
        str | None,
        typer.Option("--task", metavar="TASK", help="Send a mapping table as this task's labels."),
    ] = None,
) -> None:
    """Publish a file's rows. A bad row is named here, and kept as a dead letter."""
    from tagwell.config.connections import open_log
    from tagwell.config.home import Home
    from tagwell.services.mapping_table import read_corrections
    from tagwell.services.send import SendSummary, send_file
    from tagwell_streams.topics import INPUTS, check_stream

    async def run() -> SendSummary:
        home = Home.open()
        rows = read_corrections(home, task, file, TERMINAL) if task else None
        async with open_log(home, kafka) as log:
            return await send_file(log, stream, file, home.settings, TERMINAL, rows)

    check_stream(stream, INPUTS)
    if task and stream != "labels":
        raise TagwellError("--task is for a mapping table: tagwell send labels FILE --task TASK")
    sent = asyncio.run(run())
    say(f"Sent {counted(sent.rows, 'row')} to {stream}.")
    if sent.bad:
        say(f"{sent.bad:,} of them can't be used. See them with `tagwell dead-letters list`.")
    if sent.replacing:
        say(
            f"Warning: {sent.replacing:,} of them replaced registrations that have other e-mail "
            "addresses. If two systems use the same ids, send the earlier file again, and then "
            "this one with --id-source NAME."
        )
    if sent.truncated:
        say(f"{sent.truncated:,} were too large to keep whole, so keep the file.")
        raise typer.Exit(1)
