"""tagwell models"""

from typing import TYPE_CHECKING, Annotated

import msgspec
import typer

from tagwell.cli.options import Json, Kafka
from tagwell.cli.terminal import emit, say
from tagwell_core.errors import TagwellError

if TYPE_CHECKING:
    from tagwell.config.home import Home
    from tagwell_models.registry import Manifest

app = typer.Typer(help="The versions of each model, and which is live.", no_args_is_help=True)
GATE_SCORES = ("accuracy", "micro_f1", "agreement")
Name = Annotated[str, typer.Argument(metavar="TASK", help="Or TASK@VERSION.")]
Version = Annotated[int | None, typer.Argument(metavar="[VERSION]")]


@app.command("list")
def list_(
    name: Annotated[str | None, typer.Argument(metavar="[TASK]")] = None, as_json: Json = False
) -> None:
    """Every version, with its score on the gate set."""
    from rich.console import Console
    from rich.table import Table

    registry = _home(name).registry
    manifests = [
        registry.manifest(each, version)
        for each in ([name] if name else registry.names())
        for version in registry.versions(each)
    ]
    table = Table("model", "live", "method", "made", "examples", "gate", box=None, pad_edge=False)
    for manifest in manifests:
        live = registry.pointer(manifest.name).history[-1:] == (manifest.version,)
        if as_json:
            emit(_as_json(manifest, live))
        scores = [x for x in manifest.scores.items() if x[0] in GATE_SCORES]
        table.add_row(
            manifest.card.model,
            "live" if live else "",
            manifest.trained.method if manifest.trained else manifest.kind,
            f"{manifest.created_at:%Y-%m-%d %H:%M}",
            str(getattr(manifest.config, "examples", None) or ""),
            "".join(f"{x} {score:.3f}" for x, score in scores if manifest.scores.get("rows", 1)),
        )
    if not manifests:
        say("There are no models yet. A task gets one when it is first used or trained.")
    elif not as_json:
        Console(width=200).print(table)


@app.command()
def show(name: Name, version: Version = None) -> None:
    """A version's data hash, scores, thresholds and settings, as JSON. By default the live one."""
    name, version = _parse(name, version)
    registry = _home(name).registry
    live = registry.live(name)
    if (manifest := live if version is None else registry.manifest(name, version)) is None:
        raise TagwellError(f"No version of {name} is live. `tagwell models list` shows them all.")
    emit(msgspec.json.format(_as_json(manifest, manifest == live)))


@app.command()
def promote(
    name: Name,
    version: Version = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Only show what it would change on live records.")
    ] = False,
    kafka: Kafka = None,
) -> None:
    """Make a version live, whatever the gate said. By default the newest."""
    from tagwell.services.promotion_preview import preview_version, say_preview
    from tagwell_models.predictors import load_predictor

    name, version = _parse(name, version)
    home = _home(name)
    registry = home.registry
    newest = max(registry.versions(name), default=1)
    manifest = registry.manifest(name, newest if version is None else version)
    # A version that does not load would stop the streams.
    load_predictor(registry, manifest, home.settings.models)
    if found := preview_version(home, manifest, kafka):
        say_preview(found)
    if dry_run:
        if not found:
            raise TagwellError(f"{name} has no live records to preview the change on.")
        emit(msgspec.json.encode(found))
        return
    before = registry.live(name)
    registry.promote(name, manifest.version)
    _went_live(home, manifest, before, "promote")


@app.command()
def rollback(name: Annotated[str, typer.Argument(metavar="TASK")]) -> None:
    """Make the version that was live before this one live again."""
    home = _home(name)
    before = home.registry.live(name)
    manifest = home.registry.rollback(name)
    _went_live(home, manifest, before, "rollback")


def _went_live(home: "Home", live: "Manifest", before: "Manifest | None", cause: str) -> None:
    from tagwell.config.task_sync import adopt
    from tagwell.services.taxonomy import lineage

    adopt(home, live, before)
    if before and live.name in home.settings.tasks and before.taxonomy != live.taxonomy:
        old, new = map(home.registry.taxonomy, (before, live))
        lineage.record(home, live.name, old, new, cause)
    say(f"{live.card.model} is live.")


def _home(name: str | None) -> "Home":
    from tagwell.config.home import Home

    home = Home.open()
    if name is not None and name not in home.registry.names():
        home.task(name)
    return home


def _parse(name: str, version: int | None) -> tuple[str, int | None]:
    task, _, number = name.partition("@")
    return (task, int(number)) if number.isdecimal() and version is None else (name, version)


def _as_json(manifest: "Manifest", live: bool) -> bytes:
    found = {"model": manifest.card.model, "live": live, **msgspec.to_builtins(manifest)}
    return msgspec.json.encode(found)
