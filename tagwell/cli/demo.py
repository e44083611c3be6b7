"""tagwell demo"""

import sys
import tempfile
from pathlib import Path
from typing import Annotated

import typer

from tagwell.cli.roles import run_with_logging
from tagwell.cli.terminal import TERMINAL

UNATTENDED_SECONDS = 20


def demo(
    seconds: Annotated[
        int | None, typer.Option(min=1, help="Else until Ctrl-C in a terminal, or 20.")
    ] = None,
) -> None:
    """Run the whole stack on sample traffic, in a temporary home, and open the console."""
    from tagwell.cli.demo_output import print_event, print_summary
    from tagwell.demo.demo import run_demo

    if seconds is None and not sys.stdout.isatty():
        seconds = UNATTENDED_SECONDS

    async def role() -> None:
        with tempfile.TemporaryDirectory(prefix="tagwell-demo-") as folder:
            print_summary(await run_demo(Path(folder), seconds, print_event, TERMINAL))

    run_with_logging("demo", role)
