"""What `tagwell status` reports."""

from collections import defaultdict

import msgspec
from rich.console import Console
from rich.table import Table

from tagwell.cli.terminal import printable
from tagwell.config.connections import find_cluster, open_log, remote_models
from tagwell.config.home import Home
from tagwell.services import run_log
from tagwell_models.interface import ModelRef
from tagwell_streams import losses
from tagwell_streams.dead_letters import open_letters
from tagwell_streams.events import SweepProgress
from tagwell_streams.log import Backlog, Log
from tagwell_streams.losses import Loss
from tagwell_streams.stages.tagging.reinference_sweep import PROGRESS
from tagwell_streams.topics import HANDLED, INPUTS, PUBLIC, VIEW_HTML, internal

SHOWN_RUNS = 10
SHOWN_LOSSES = 10


class ModelServer(msgspec.Struct):
    url: str
    up: bool
    device: str | None


class Sweep(msgspec.Struct):
    records: int = 0
    stale: int = 0


class Status(msgspec.Struct):
    home: str
    runtime: str
    model_server: ModelServer
    models: list[ModelRef]
    streams: dict[str, Backlog]
    """An input's `waiting` includes what intake has passed on and its stage has yet to handle."""
    dead_letters: int
    losses: list[Loss]
    """The messages that Kafka removed unread, as workers noticed in the last 30 days."""
    sweeps: dict[str, Sweep]
    """Those that are running, by stream."""
    runs: list[run_log.RunRecord]


async def gather_status(home: Home, kafka: str | None) -> Status:
    cluster = find_cluster(home, kafka)
    async with remote_models(home) as models, open_log(home, kafka) as log:
        server = await models.describe()
        # Read in the order that events flow, so that none slips between two counts.
        backlogs = {stream: await log.backlog(stream) for stream in dict.fromkeys(HANDLED + PUBLIC)}
        dead_letters = sum([1 async for _ in open_letters(log)])
        lost = await losses.recent(log)
        sweeps = await _sweeps(log)
    streams = {stream: backlogs[stream] for stream in PUBLIC}
    for stream in INPUTS:
        if staged := backlogs.get(internal(stream)):
            own = streams[stream]
            streams[stream] = Backlog(own.written, own.waiting + staged.waiting)
    registry = home.registry
    stored = [manifest.card for manifest in filter(None, map(registry.live, registry.names()))]
    views = streams["page-views"]
    streams["page-views"] = Backlog(views.written, views.waiting + backlogs[VIEW_HTML].waiting)
    return Status(
        home=str(home.path),
        runtime=f"Kafka at {cluster.servers}" if cluster else "embedded",
        model_server=ModelServer(models.url, server is not None, server.device if server else None),
        models=server.cards if server else stored,
        streams=streams,
        dead_letters=dead_letters,
        losses=lost,
        sweeps=sweeps,
        runs=run_log.read(home),
    )


async def _sweeps(log: Log) -> dict[str, Sweep]:
    sweeps: dict[str, Sweep] = defaultdict(Sweep)
    for value in {x.key: x.value async for x in log.read(PROGRESS)}.values():
        partition = msgspec.json.decode(value or b"", type=SweepProgress)
        sweeps[partition.stream].records += partition.records
        sweeps[partition.stream].stale += partition.stale
    return {stream: sweep for stream, sweep in sweeps.items() if sweep.stale}


def print_status(status: Status) -> None:
    console, server = Console(markup=False, highlight=False, soft_wrap=True), status.model_server
    console.print(f"Home          {status.home}")
    console.print(f"Runtime       {status.runtime}")
    state = f"up on {server.device}" if server.up else "not running"
    console.print(f"Model server  {state} ({server.url})")
    console.print(f"Dead letters  {status.dead_letters:,}")
    if earlier := status.losses[:-SHOWN_LOSSES]:
        console.print(f"Lost input    {len(earlier):,} earlier losses, which --json lists")
    for loss in status.losses[-SHOWN_LOSSES:]:
        console.print(f"Lost input    {loss.at:%m-%d %H:%M}  {loss}")
    console.print()

    models = Table("model", "taxonomy", "calibrated", box=None, pad_edge=False)
    for card in status.models:
        models.add_row(card.model, card.taxonomy[:12], "yes" if card.calibrated else "no")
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
    if status.runs:
        console.print()
        console.print(_runs(status.runs), soft_wrap=False)


def _runs(runs: list[run_log.RunRecord]) -> Table:
    """Each task's latest, and the last few that did something. --json has them all."""
    eventful = [run for run in runs if run.outcome != "unchanged"][-SHOWN_RUNS:]
    latest = list({(run.work, run.task): run for run in runs}.values())
    table = Table("run", "task", "decision", "outcome", "why", box=None, pad_edge=False)
    for run in (x for x in runs if x in eventful or x in latest):
        at, task = f"{run.at:%m-%d %H:%M}", run.model or run.task
        table.add_row(at, task, run.decision or run.work, run.outcome, printable(run.reason))
    return table
