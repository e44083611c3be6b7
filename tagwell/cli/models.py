"""tagwell models"""

from typing import TYPE_CHECKING, Annotated

import msgspec
import typer

from tagwell.cli.options import Json, Kafka
from tagwell.cli.terminal import TERMINAL, emit, emit_json, say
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

    registry = _open_home(name).registry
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
        table.add_row(
            manifest.card.model,
            "live" if live else "",
            manifest.trained.method if manifest.trained else manifest.kind,
            f"{manifest.created_at:%Y-%m-%d %H:%M}",
            str(getattr(manifest.config, "examples", None) or ""),
            _gate_score(manifest),
        )
    if not manifests:
        say("There are no models yet. A task gets one when it is first used or trained.")
    elif not as_json:
        Console(width=200).print(table)


@app.command()
def show(name: Name, version: Version = None) -> None:
    """A version's data hash, scores, thresholds and settings, as JSON. By default the live one."""
    name, version = _split_version(name, version)
    registry = _open_home(name).registry
    live = registry.live(name)
    manifest = live if version is None else registry.manifest(name, version)
    if manifest is None:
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
    from tagwell.services.promote import preview_promotion, promote_version

    name, version = _split_version(name, version)
    if dry_run:
        emit_json(preview_promotion(_open_home(name), name, version, kafka, TERMINAL))
    else:
        promote_version(_open_home(name), name, version, kafka, TERMINAL)


@app.command()
def rollback(name: Annotated[str, typer.Argument(metavar="TASK")]) -> None:
    """Make the version that was live before this one live again."""
    from tagwell.services.promote import rollback

    rollback(_open_home(name), name, TERMINAL)


def _open_home(name: str | None) -> "Home":
    """Open the home, and check that it has a model of this name."""
    from tagwell.config.home import Home

    home = Home.open()
    if name is not None:
        home.check_model(name)
    return home


def _split_version(name: str, version: int | None) -> tuple[str, int | None]:
    """Split TASK@VERSION, unless the version was given apart."""
    task, _, number = name.partition("@")
    return (task, int(number)) if number.isdecimal() and version is None else (name, version)


def _gate_score(manifest: "Manifest") -> str:
    if manifest.scores.get("rows") == 0:
        return ""
    scores = manifest.scores.items()
    return "".join(f"{metric} {score:.3f}" for metric, score in scores if metric in GATE_SCORES)


def _as_json(manifest: "Manifest", live: bool) -> bytes:
    fields = {"model": manifest.card.model, "live": live, **msgspec.to_builtins(manifest)}
    return msgspec.json.encode(fields)
