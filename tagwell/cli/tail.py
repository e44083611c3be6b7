"""tagwell tail"""

import asyncio
from typing import Annotated

import typer

from tagwell.cli.options import Kafka
from tagwell.cli.terminal import emit_event


def tail(
    stream: Annotated[str, typer.Argument(metavar="STREAM", help="Such as pages.enriched.")],
    last: Annotated[
        int | None, typer.Option("--last", "-n", min=0, help="Only the newest N events.")
    ] = None,
    follow: Annotated[
        bool, typer.Option("--follow", "-f", help="Go on printing new events until Ctrl-C.")
    ] = False,
    kafka: Kafka = None,
) -> None:
    """Print a stream's events as JSON Lines, and end."""
    from tagwell.config.connections import open_log
    from tagwell.config.home import Home
    from tagwell_streams.topics import PUBLIC, check_stream

    async def run() -> None:
        async with open_log(Home.open(), kafka) as log:
            async for message in log.read(stream, last=last, follow=follow):
                emit_event(message.key, message.value)

    check_stream(stream, PUBLIC)
    asyncio.run(run())
