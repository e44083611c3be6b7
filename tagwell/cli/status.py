"""tagwell status"""

import asyncio
from typing import TYPE_CHECKING

import msgspec
from rich.console import Console
from rich.table import Table

from tagwell.cli.options import Json, Kafka
from tagwell.cli.terminal import emit
from tagwell.reporting import printable

if TYPE_CHECKING:
    from tagwell.destinations.state import DestinationState
    from tagwell.services.audits import LivePrecision
    from tagwell.services.run_log import RunRecord
    from tagwell.services.status import Status

SHOWN_RUNS = 10
SHOWN_LOSSES = 10


def status(json: Json = False, kafka: Kafka = None) -> None:
    """Show the model server, the live models, the streams and the destinations."""
    from tagwell.config.home import Home
    from tagwell.services.status import gather_status

    result = asyncio.run(gather_status(Home.open(), kafka))
    if json:
        emit(msgspec.json.encode(result))
    else:
        _print_status(result)


def _print_status(status: "Status") -> None:
    from tagwell_streams.topics import INPUTS

    console = Console(markup=False, highlight=False, soft_wrap=True)
    server = status.model_server
    console.print(f"Home          {status.home}")
    console.print(f"Runtime       {status.runtime}")
    state = f"up on {server.device}" if server.up else "not running"
    if server.device == "cuda":
        state += f" ({server.engine}, {server.precision})"
    others = [url for url in server.url.split(", ") if url not in server.down]
    console.print(f"Model server  {state} ({', '.join(others)})")
    for url in server.down:
        console.print(f"Model server  not running ({url})")
    if server.unused_gpu:
        console.print(f"GPU           not used: {server.unused_gpu}")
    console.print(f"Dead letters  {status.dead_letters:,}")
    earlier = status.losses[:-SHOWN_LOSSES]
    if earlier:
        console.print(f"Lost input    {len(earlier):,} earlier losses, which --json lists")
    for loss in status.losses[-SHOWN_LOSSES:]:
        console.print(f"Lost input    {loss.at:%m-%d %H:%M}  {loss}")
    console.print()

    models = Table("model", "taxonomy", "calibrated", "audited precision", box=None, pad_edge=False)
    for model in status.models:
        calibrated = "yes" if model.calibrated else "no"
        audited = _describe_audits(status.audits.get(model.name))
        models.add_row(model.model, model.taxonomy[:12], calibrated, audited)
    console.print(models if status.models else "No models yet. Each is built on first use.")
    console.print()

    streams = Table("stream", box=None, pad_edge=False)
    for heading in ("written", "waiting"):
        streams.add_column(heading, justify="right")
    for name, backlog in status.streams.items():
        waiting = f"{backlog.waiting:,}" if name in INPUTS else ""
        streams.add_row(name, f"{backlog.written:,}", waiting)
    console.print(streams)
    if status.runtime != "embedded":
        console.print("These are offsets, so they count Kafka's transaction markers too.")
    for name, sweep in status.sweeps.items():
        done = f"{sweep.records - sweep.stale:,} of {sweep.records:,}"
        console.print(f"\nSweep of {name}: {done} records are on the live models.")
    if status.destinations:
        console.print()
        _print_destinations(console, status.destinations)
    if status.runs:
        console.print()
        console.print(_runs_table(status.runs), soft_wrap=False)


def _print_destinations(console: Console, destinations: list["DestinationState"]) -> None:
    table = Table("destination", "stream", "state", box=None, pad_edge=False)
    for heading in ("delivered", "withheld", "waiting"):
        table.add_column(heading, justify="right")
    for one in destinations:
        counts = (f"{count:,}" for count in (one.delivered, one.withheld, one.waiting))
        table.add_row(one.name, one.stream, one.state, *counts)
    console.print(table)
    for one in destinations:
        failure = one.failure
        if failure:
            since = f"{failure.since:%m-%d %H:%M}"
            event = f" Event {failure.event} waits." if failure.event else ""
            console.print(f"{one.name} fails on {one.stream} since {since}: {failure.error}{event}")
        for missed in one.missed[-SHOWN_LOSSES:]:
            console.print(f"{one.name}, {missed.at:%m-%d %H:%M}: {missed}")


def _describe_audits(found: "LivePrecision | None") -> str:
    if found is None:
        return ""
    return f"{found.precision:.2f} ({found.low:.2f} to {found.high:.2f}) of {found.records:,}"


def _runs_table(runs: list["RunRecord"]) -> Table:
    """Tabulate each task's latest run, and the last few that did something. --json has them all."""
    eventful = [run for run in runs if run.outcome != "unchanged"][-SHOWN_RUNS:]
    latest = list({(run.work, run.task): run for run in runs}.values())
    table = Table("run", "task", "decision", "outcome", "why", box=None, pad_edge=False)
    for run in runs:
        if run not in eventful and run not in latest:
            continue
        at = f"{run.at:%m-%d %H:%M}"
        task = run.model or run.task
        table.add_row(at, task, run.decision or run.work, run.outcome, printable(run.reason))
    return table
