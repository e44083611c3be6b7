"""tagwell enrich"""

import asyncio

import typer

from tagwell.commands.options import File, InputStream


def enrich(stream: InputStream, file: File) -> None:
    """Print each row's enriched event, in input order. Needs no services."""
    from streams.topics import INPUTS, check_stream

    check_stream(stream, INPUTS)
    from tagwell.enriching import enrich_file
    from tagwell.home import Home

    if not asyncio.run(enrich_file(Home.open(), stream, file)):
        raise typer.Exit(1)
