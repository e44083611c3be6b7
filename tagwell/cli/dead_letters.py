"""tagwell dead-letters"""

import asyncio
from typing import Annotated

import typer

from tagwell.cli.options import Json, Kafka
from tagwell.cli.terminal import TERMINAL, emit, emit_json, say
from tagwell.reporting import printable

app = typer.Typer(help="Inputs that could not be used.", no_args_is_help=True)
Stream = Annotated[str | None, typer.Option(help="Only those of this input stream.")]


@app.command("list")
def list_(stream: Stream = None, json: Json = False, kafka: Kafka = None) -> None:
    """Print each dead letter that has not been replayed. With --json, its original bytes too."""
    from tagwell.config.connections import open_log
    from tagwell.config.home import Home
    from tagwell.services.dead_letters import list_letters, short_id

    async def run() -> None:
        count = 0
        async with open_log(Home.open(), kafka) as log:
            async for letter in list_letters(log, stream):
                count += 1
                if json:
                    emit_json(letter)
                else:
                    when = f"{letter.at:%Y-%m-%d %H:%M:%S}"
                    line = f"{short_id(letter)}  {when}  {letter.stream}  {letter.cause}"
                    emit(printable(line).encode())
        if not count:
            say("There are no dead letters.")

    asyncio.run(run())


@app.command()
def replay(
    ids: Annotated[
        list[str] | None, typer.Argument(metavar="[ID]...", help="By default, all of them.")
    ] = None,
    stream: Stream = None,
    kafka: Kafka = None,
) -> None:
    """Send dead letters to their stream again. One that still fails is a new dead letter."""
    from tagwell.config.connections import open_log
    from tagwell.config.home import Home
    from tagwell.services import dead_letters

    async def run() -> None:
        async with open_log(Home.open(), kafka) as log:
            await dead_letters.replay(log, ids or (), TERMINAL, stream)

    asyncio.run(run())
