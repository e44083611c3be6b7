"""tagwell tasks"""

from typing import Annotated

import typer

from tagwell.cli.options import Json, Map, Template, mapped_file
from tagwell.cli.terminal import TERMINAL, emit_json, print_table, say

app = typer.Typer(help="What records are tagged with. No change needs a restart.")
Name = Annotated[str, typer.Argument(metavar="NAME")]


@app.callback(invoke_without_command=True)
def tasks(context: typer.Context) -> None:
    if context.invoked_subcommand is None:
        list_()


@app.command()
def add(
    name: Name,
    taxonomy: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="Your list, or IAB, IPTC, NAICS, ESCO, ISCO or SKOS."),
    ] = None,
    stream: Annotated[
        str | None, typer.Option(metavar="S", help="pages, companies or registrations.")
    ] = None,
    template: Template = None,
    multi_label: Annotated[
        bool, typer.Option("--multi-label", help="A record may have several labels, or none.")
    ] = False,
    precision: Annotated[
        float | None,
        typer.Option(min=0.01, max=1, help="The share of answers that must be right. Else 0.9."),
    ] = None,
    mappings: Map = None,
) -> None:
    """Make a task live from its taxonomy, or change the settings of one that exists."""
    from tagwell.config.home import Home
    from tagwell.services.tasks import TaskChanges, add_task

    file = taxonomy and mapped_file(taxonomy, mappings)
    changes = TaskChanges(file, stream, template, multi_label or None, precision)
    task = add_task(Home.open(), name, changes, TERMINAL)
    kind = "several labels" if task.multi_label else "one label"
    say(f"{task.model} is live. It reads {task.template!r} and gives {kind}.")
    if task.stream is None:
        say(f"It has no --stream, so only `tagwell predict {name} FILE` uses it.")


@app.command("list")
def list_(as_json: Json = False) -> None:
    """Each task with its stream, its live model and what it reads. The default."""
    from tagwell.config.home import Home
    from tagwell.services.tasks import list_tasks

    found = list_tasks(Home.open())
    if as_json:
        for task in found:
            emit_json(task)
        return
    rows = [
        (task.name, task.stream or "", f"{task.labels:,}", task.model or "", repr(task.template))
        for task in found
    ]
    print_table([("task", "stream", "labels", "model", "template"), *rows])


@app.command()
def remove(name: Name) -> None:
    """Switch a task off. Stored records lose its tag. Its taxonomy and models are kept."""
    from tagwell.config.home import Home
    from tagwell.services.tasks import remove_task

    remove_task(Home.open(), name)
    say(f"{name} is switched off.")
