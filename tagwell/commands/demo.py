"""tagwell demo"""

import tempfile
from pathlib import Path
from typing import Annotated

import typer


def demo(
    seconds: Annotated[int, typer.Option(min=1, help="How long to send traffic for.")] = 20,
) -> None:
    """Run the whole stack on sample traffic, in a temporary home of its own."""
    from tagwell.roles import run_role
    from tagwell.sample.demo import run_demo

    async def role() -> None:
        with tempfile.TemporaryDirectory(prefix="tagwell-demo-") as folder:
            await run_demo(Path(folder), seconds)

    run_role("demo", role)
