"""tagwell enrich"""

import asyncio

import typer

from tagwell.cli.options import File, InputStream


def enrich(stream: InputStream, file: File) -> None:
    """Print each row's enriched event, in input order. Needs no services."""
    from tagwell_streams.topics import INPUTS, check_stream

    check_stream(stream, INPUTS)
    from tagwell.config.home import Home
    from tagwell.services.enrich import enrich_file

    if not asyncio.run(enrich_file(Home.open(), stream, file)):
        raise typer.Exit(1)
