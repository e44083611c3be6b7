"""tagwell discover"""

from pathlib import Path
from typing import Annotated

import typer

from tagwell.cli.options import Kafka, TaskOption, Template
from tagwell_trainers.discovery.methods.registry import METHODS, check_method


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

    choices = DiscoverOptions(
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
    if not discover_topics(home, file, out, choices):
        raise typer.Exit(1)
