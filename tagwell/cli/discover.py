"""tagwell discover"""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tagwell.cli.options import Kafka, TaskOption, Template
from tagwell.cli.terminal import TERMINAL, emit_json, say
from tagwell_trainers.discovery.methods.registry import METHODS, check_method

if TYPE_CHECKING:
    from tagwell.services.discovery.discover import DiscoverResult

FEW_TOPICS = 2
FEW_DOCUMENTS = 500


def discover(
    out: Annotated[Path, typer.Option(metavar="DIR", help="For the topics and the report.")],
    file: Annotated[
        str | None,
        typer.Argument(metavar="[FILE]", help="Else the task's records, from its enriched stream."),
    ] = None,
    topics: Annotated[
        int | None, typer.Option(min=1, max=2000, metavar="N", help="Else as many as there are.")
    ] = None,
    previous: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Keep this run's ids. Else the accepted run's."),
    ] = None,
    afresh: Annotated[bool, typer.Option("--afresh", help="Ignore the accepted run.")] = False,
    vertical: Annotated[str | None, typer.Option(metavar="NAME", help="Only its pages.")] = None,
    task: TaskOption = "topics",
    abstained: Annotated[
        bool, typer.Option("--abstained", help="Only what the task is unsure of: emerging topics.")
    ] = False,
    method: Annotated[str, typer.Option(metavar="M", help=f"{', '.join(METHODS)}.")] = "clusters",
    template: Template = None,
    llm: Annotated[bool, typer.Option(help="Name topics by an LLM, or by keywords.")] = True,
    kafka: Kafka = None,
) -> None:
    """Find the topics of a corpus, with no labels. It only proposes: see `tagwell taxonomy`."""
    from tagwell.config.home import Home

    check_method(method)
    if afresh and previous:
        raise typer.BadParameter("Give either --afresh or --previous.")
    home = Home.open()
    home.task(task)
    from tagwell.services.discovery.discover import DiscoverOptions, discover_topics

    options = DiscoverOptions(
        task=task,
        method=method,
        topics=topics,
        previous=previous,
        afresh=afresh,
        vertical=vertical,
        abstained=abstained,
        template=template,
        llm=llm,
        kafka=kafka,
    )
    result = discover_topics(home, file, out, options, TERMINAL)
    _print_result(result)
    if result.bad_rows:
        raise typer.Exit(1)


def _print_result(result: "DiscoverResult") -> None:
    run = result.run
    say(
        f"{len(run.topics):,} topics in {run.documents:,} documents, of which {run.outliers:,} "
        f"have none. Report: {result.report}"
    )
    if len(run.topics) <= FEW_TOPICS and run.documents < FEW_DOCUMENTS and not run.abstained:
        say("With so few documents, subjects run together. Add more, or set --topics N.")
    if result.proposals:
        count = len(result.proposals)
        option = "" if run.task == "topics" else f" --task {run.task}"
        say(f"Proposals: {count:,}. To see them: tagwell taxonomy proposals{option}")
    summary = {
        "topics": len(run.topics),
        "documents": run.documents,
        "outliers": run.outliers,
        "scores": run.scores,
        "proposals": Counter(proposal.kind for proposal in result.proposals),
        "report": str(result.report),
    }
    emit_json(summary)
