"""tagwell demo"""

import sys
import tempfile
from pathlib import Path
from typing import Annotated

import typer


def demo(
    seconds: Annotated[
        int | None, typer.Option(min=1, help="Else until Ctrl-C in a terminal, or 20.")
    ] = None,
) -> None:
    """Run the whole stack on sample traffic, in a temporary home, and open the console."""
    from tagwell.demo.demo import run_demo
    from tagwell.roles.lifecycle import run_role

    async def role() -> None:
        with tempfile.TemporaryDirectory(prefix="tagwell-demo-") as folder:
            await run_demo(Path(folder), seconds or (None if sys.stdout.isatty() else 20))

    run_role("demo", role)
