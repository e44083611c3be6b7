"""tagwell eval"""

from pathlib import Path
from typing import Annotated

import typer

from tagwell.cli.options import File, Json
from tagwell.cli.terminal import TERMINAL, emit, emit_json, say
from tagwell.reporting import printable


def evaluate(
    task: Annotated[str, typer.Argument(metavar="TASK")],
    file: File,
    as_json: Json = False,
    version: Annotated[int | None, typer.Option(metavar="N", help="Else the live one.")] = None,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Else under reports/ in the home folder.")
    ] = None,
) -> None:
    """Score a task's model on labelled rows: scores, coverage, confusions and an HTML report."""
    from tagwell.config.home import Home

    home = Home.open()
    home.task(task)
    from tagwell.services.evaluate import evaluate_file
    from tagwell_trainers.data.examples import MAX_LISTED_LINES

    result = evaluate_file(home, task, file, version, report, TERMINAL)
    say(f"Report: {result.report}")
    confusions = result.evaluation.confusions()
    if as_json:
        details = {"confusions": confusions, "suspects": result.evaluation.suspects()}
        emit_json({"model": result.model, **result.scores, **details, "report": str(result.report)})
        return
    lines = [result.model]
    lines += [f"  {measure:<15}{value:g}" for measure, value in result.scores.items()]
    if confusions:
        lines.append("Worst confusions (rows, labelled -> predicted)")
    for confusion in confusions[:MAX_LISTED_LINES]:
        pair = f"{confusion.label or '(none)'} -> {confusion.predicted or '(none)'}"
        lines.append(printable(f"  {confusion.rows:>5}  {pair}"))
    emit("\n".join(lines).encode())
