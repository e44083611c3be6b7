"""tagwell suggest"""

import sys
from typing import Annotated

import msgspec
import typer

from tagwell.cli.options import File, Kafka
from tagwell.cli.terminal import TERMINAL, say

MAX_SUGGESTIONS = 5000


def suggest(
    task: Annotated[str, typer.Argument(metavar="TASK")],
    file: File,
    count: Annotated[
        int,
        typer.Option("--limit", "-n", metavar="N", min=1, max=MAX_SUGGESTIONS, help="How many."),
    ] = 100,
    json: Annotated[bool, typer.Option("--json", help="Print JSON Lines in place of CSV.")] = False,
    kafka: Kafka = None,
) -> None:
    """Print the rows most worth labelling, as a CSV file to fill in and give to `train`."""
    from tagwell.config.home import Home

    home = Home.open()
    home.task(task)
    from tagwell.services.suggest import suggest_rows
    from tagwell.writers.csv_rows import CsvWriter

    found = suggest_rows(home, task, file, count, kafka, TERMINAL)
    encode = msgspec.json.Encoder().encode_lines if json else CsvWriter().encode
    sys.stdout.buffer.write(encode(found.rows))
    sys.stdout.buffer.flush()
    if len(found.rows) < count:
        say(f"Only {len(found.rows):,} of the file's distinct texts need a label.")
    say(f"Fill in the column `{found.label_column}`, then run: tagwell train {task} FILE --add")
    if found.bad_rows:
        raise typer.Exit(1)
