"""tagwell taxonomy"""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import msgspec
import typer

from tagwell.cli.options import File, Json, TaskOption, reads_table
from tagwell.cli.terminal import TERMINAL, emit, emit_json, print_table, say

app = typer.Typer(help="A task's labels: what discovery proposes, and changes that keep every id.")
RunFolder = Annotated[
    Path | None, typer.Option("--from", metavar="DIR", help="A run. Else the task's latest.")
]
Labels = Annotated[list[str], typer.Argument(metavar="LABEL...", help="Ids or names.")]


@app.callback(invoke_without_command=True)
def taxonomy(context: typer.Context) -> None:
    if context.invoked_subcommand is None:
        proposals()


@app.command()
def proposals(task: TaskOption = "topics", folder: RunFolder = None, as_json: Json = False) -> None:
    """What a run proposes, and how many of its records each would move. The default."""
    from tagwell.config.home import Home
    from tagwell.services.discovery.run_store import catch_up, open_run
    from tagwell.services.taxonomy.edit import current_taxonomy
    from tagwell_trainers.discovery.proposals import pending

    home = Home.open()
    if folder is None:
        catch_up(home, task)
    _, run = open_run(home, task, folder)
    open_proposals = pending(run, current_taxonomy(home, task))
    if not open_proposals:
        say("No proposal is open.")
    elif as_json:
        for proposal in open_proposals:
            emit_json({"id": proposal.id, **msgspec.to_builtins(proposal)})
    else:
        rows = [
            (proposal.id, f"{proposal.records:,}", proposal.name, ", ".join(proposal.others))
            for proposal in open_proposals
        ]
        print_table([("proposal", "records", "name", "into"), *rows])


@app.command()
def accept(
    chosen: Annotated[
        list[str] | None, typer.Argument(metavar="[PROPOSAL]...", help="Else every new topic.")
    ] = None,
    everything: Annotated[
        bool, typer.Option("--all", help="Splits, merges and fading topics too.")
    ] = False,
    replace: Annotated[
        bool, typer.Option("--replace", help="Retire the labels that the run did not find.")
    ] = False,
    method: Annotated[
        str | None, typer.Option(metavar="M", help="Train the whole model on the run too.")
    ] = None,
    task: TaskOption = "topics",
    folder: RunFolder = None,
) -> None:
    """Put proposals into the taxonomy, and add the new topics to the task's model."""
    from tagwell.config.home import Home
    from tagwell.services.taxonomy.accept_proposals import ProposalsNotLearnt, accept_proposals
    from tagwell_trainers.methods.registry import check_method

    check_method(method or "fast")
    try:
        summary = accept_proposals(
            Home.open(),
            task,
            chosen or (),
            TERMINAL,
            kafka=os.environ.get("TAGWELL_KAFKA"),
            folder=folder,
            everything=everything,
            replace=replace,
            method=method,
        )
    except ProposalsNotLearnt as error:
        emit_json(error.summary)
        raise
    if summary:
        emit_json(summary)


@app.command()
def show(task: TaskOption = "topics") -> None:
    """The tree of labels, and where the merged and retired ones went."""
    from tagwell.config.home import Home

    labels = Home.open().taxonomy(task)

    def below(parent: str | None, depth: int) -> Iterable[tuple[str, str]]:
        for label in labels.children(parent):
            yield "  " * depth + label.id, label.name
            yield from below(label.id, depth + 1)

    rows = list(below(parent=None, depth=0))
    for label in labels.labels:
        if label.successor:
            rows.append((label.id, f"{label.name} (merged into {label.successor})"))
        elif label.retired:
            rows.append((label.id, f"{label.name} (retired)"))
    print_table(rows)


@app.command()
def rename(
    label: Annotated[str, typer.Argument(metavar="LABEL")],
    name: Annotated[str, typer.Argument(metavar="NAME")],
    description: Annotated[str | None, typer.Option(metavar="TEXT")] = None,
    task: TaskOption = "topics",
) -> None:
    """Give a label another name. Its id stays, and the old name becomes an alias."""
    from tagwell.config.home import Home
    from tagwell.services.taxonomy.edit import rename_label

    rename_label(Home.open(), task, label, name, TERMINAL, description)


@app.command()
def merge(
    labels: Labels,
    into: Annotated[str, typer.Option(metavar="LABEL", help="It takes their records.")],
    task: TaskOption = "topics",
) -> None:
    """Merge labels into another. Their ids stay, and lead to it."""
    from tagwell.config.home import Home
    from tagwell.services.taxonomy.edit import merge_labels

    merge_labels(Home.open(), task, labels, into, TERMINAL)


@app.command()
def retire(labels: Labels, task: TaskOption = "topics") -> None:
    """Stop giving labels. Their ids stay, and are never used for anything else."""
    from tagwell.config.home import Home
    from tagwell.services.taxonomy.edit import retire_labels

    retire_labels(Home.open(), task, labels, TERMINAL)


@app.command("import")
@reads_table
def import_(file: File, task: TaskOption = "topics") -> None:
    """Replace the taxonomy by a file, which may also be YAML. Labels that it lacks are retired."""
    from tagwell.config.home import Home
    from tagwell.services.taxonomy.edit import import_taxonomy

    import_taxonomy(Home.open(), task, file, TERMINAL)


@app.command()
def export(
    file: Annotated[Path, typer.Argument(metavar="[FILE]", help=".yaml, .json or .csv.")] = Path(
        "-"
    ),
    task: TaskOption = "topics",
) -> None:
    """Write the taxonomy to a file, or as JSON to stdout."""
    from tagwell.config.home import Home
    from tagwell.writers.taxonomies import export_taxonomy, taxonomy_json

    labels = Home.open().taxonomy(task)
    if file == Path("-"):
        emit(taxonomy_json(labels))
    else:
        export_taxonomy(file, labels)


@app.command()
def history(task: TaskOption = "topics", as_json: Json = False) -> None:
    """The lineage: what these commands, promotions and rollbacks did to each label, and when."""
    from tagwell.config.home import Home
    from tagwell.services.taxonomy import lineage

    home = Home.open()
    home.task(task)
    entries = lineage.read(home, task)
    if not entries:
        say(f"`tagwell taxonomy` has not changed {task} yet.")
    elif as_json:
        emit(msgspec.json.Encoder().encode_lines(entries).rstrip())
    else:
        print_table(
            [
                (f"{entry.at:%Y-%m-%d %H:%M}", entry.cause, entry.label, entry.change)
                for entry in entries
            ]
        )
