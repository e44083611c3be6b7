"""tagwell enrich"""

import asyncio

import typer

from tagwell.cli.options import File, InputStream
from tagwell.cli.terminal import TERMINAL, emit_event, say
from tagwell.reporting import printable


def enrich(stream: InputStream, file: File) -> None:
    """Print each row's enriched event, in input order. Needs no services."""
    from tagwell_streams.topics import INPUTS, check_stream

    check_stream(stream, INPUTS)
    from tagwell.config.home import Home
    from tagwell.readers.rows import BadRow
    from tagwell.services.enrich import enrich_file

    async def print_events() -> int:
        bad_rows = 0
        async for result in enrich_file(Home.open(), stream, file, TERMINAL):
            if isinstance(result, BadRow):
                say(f"line {result.line}: {printable(result.cause)}")
                bad_rows += 1
            else:
                emit_event(result.key, result.value)
        return bad_rows

    if asyncio.run(print_events()):
        raise typer.Exit(1)
