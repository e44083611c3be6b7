"""tagwell export"""

import asyncio
from pathlib import Path
from typing import Annotated

import typer

from tagwell.cli.options import OUT_FORMATS, Kafka
from tagwell.cli.terminal import TERMINAL, say
from tagwell_core.plurals import counted


def export(
    stream: Annotated[str, typer.Argument(metavar="STREAM", help="Such as pages.enriched.")],
    out: Annotated[Path, typer.Option("--out", "-o", metavar="OUT", help=OUT_FORMATS)],
    kafka: Kafka = None,
) -> None:
    """Write an output stream as a table with flat, typed columns."""
    from tagwell.config.connections import open_log
    from tagwell.config.home import Home
    from tagwell.services.export import export_stream, output_stream

    async def run(name: str) -> int:
        home = Home.open()
        async with open_log(home, kafka) as log:
            return await export_stream(log, name, home.settings.tasks, out, TERMINAL)

    name = output_stream(stream)
    rows = asyncio.run(run(name))
    say(f"Wrote {counted(rows, 'row')} of {name} to {out}.")
