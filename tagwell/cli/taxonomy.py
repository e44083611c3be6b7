"""tagwell taxonomy"""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Annotated

import msgspec
import typer

from tagwell.cli.options import File, Json, TaskOption
from tagwell.cli.terminal import emit, printable, say
from tagwell_models.taxonomy import edits
from tagwell_models.taxonomy.tree import Taxonomy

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
    found = pending(open_run(home, task, folder)[1], current_taxonomy(home, task))
    if not found:
        say("No proposal is open.")
    elif as_json:
        for proposal in found:
            emit(msgspec.json.encode({"id": proposal.id, **msgspec.to_builtins(proposal)}))
    else:
        rows = [(x.id, f"{x.records:,}", x.name, ", ".join(x.others)) for x in found]
        _table([("proposal", "records", "name", "into"), *rows])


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
        str | None, typer.Option(metavar="M", help="How to train. Else as before, or fast.")
    ] = None,
    task: TaskOption = "topics",
    folder: RunFolder = None,
) -> None:
    """Put proposals into the taxonomy, and train the task's model on the new topics."""
    from tagwell.config.home import Home
    from tagwell.services.taxonomy.accept_proposals import accept as run
    from tagwell_trainers.methods.registry import check_method

    check_method(method or "fast")
    run(
        Home.open(),
        task,
        folder,
        chosen or (),
        everything=everything,
        replace=replace,
        method=method,
    )


@app.command()
def show(task: TaskOption = "topics") -> None:
    """The tree of labels, and where the merged and retired ones went."""
    from tagwell.config.home import Home

    labels = Home.open().taxonomy(task)

    def below(parent: str | None, depth: int) -> Iterable[tuple[str, str]]:
        for label in labels.children(parent):
            yield "  " * depth + label.id, label.name
            yield from below(label.id, depth + 1)

    gone = [
        (x.id, f"{x.name} ({f'merged into {x.successor}' if x.successor else 'retired'})")
        for x in labels.labels
        if x.successor or x.retired
    ]
    _table([*below(None, 0), *gone])


@app.command()
def rename(
    label: Annotated[str, typer.Argument(metavar="LABEL")],
    name: Annotated[str, typer.Argument(metavar="NAME")],
    description: Annotated[str | None, typer.Option(metavar="TEXT")] = None,
    task: TaskOption = "topics",
) -> None:
    """Give a label another name. Its id stays, and the old name becomes an alias."""
    _edit(task, "rename", lambda old: edits.rename(old, label, name, description))


@app.command()
def merge(
    labels: Labels,
    into: Annotated[str, typer.Option(metavar="LABEL", help="It takes their records.")],
    task: TaskOption = "topics",
) -> None:
    """Merge labels into another. Their ids stay, and lead to it."""
    _edit(task, "merge", lambda old: edits.merge(old, labels, into))


@app.command()
def retire(labels: Labels, task: TaskOption = "topics") -> None:
    """Stop giving labels. Their ids stay, and are never used for anything else."""
    _edit(task, "retire", lambda old: edits.retire(old, labels))


@app.command("import")
def import_(file: File, task: TaskOption = "topics") -> None:
    """Replace the taxonomy by a file, which may also be YAML. Labels that it lacks are retired."""
    from tagwell.config.home import Home
    from tagwell.readers.taxonomies import read_taxonomy
    from tagwell.services.taxonomy.edit import check_ids

    def change(old: Taxonomy) -> Taxonomy:
        check_ids(Home.open(), task, new := read_taxonomy(file))
        return edits.keep_ids(new, old)

    _edit(task, "import", change)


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

    (home := Home.open()).task(task)
    if not (entries := lineage.read(home, task)):
        say(f"`tagwell taxonomy` has not changed {task} yet.")
    elif as_json:
        emit(msgspec.json.Encoder().encode_lines(entries).rstrip())
    else:
        _table([(f"{x.at:%Y-%m-%d %H:%M}", x.cause, x.label, x.change) for x in entries])


def _edit(task: str, cause: str, change: Callable[[Taxonomy], Taxonomy]) -> None:
    from tagwell.config.home import Home
    from tagwell.services.taxonomy.edit import edit

    edit(Home.open(), task, change, cause)


def _table(rows: Sequence[Sequence[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        emit(printable("  ".join(map(str.ljust, row, widths)).rstrip()).encode())
