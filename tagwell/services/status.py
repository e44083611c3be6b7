"""Gathers the state of the model server, the streams and the runs, for `tagwell status`."""

from collections import defaultdict

import msgspec

from tagwell.config.connections import find_cluster, open_log, remote_models
from tagwell.config.home import Home
from tagwell.destinations.state import DestinationState, list_destinations
from tagwell.services import run_log
from tagwell.services.audits import LivePrecision, live_precision
from tagwell_models.interface import ModelRef
from tagwell_models.serving.protocol import ServerMetadata
from tagwell_streams import loss_log
from tagwell_streams.dead_letters import open_letters
from tagwell_streams.events import SweepProgress
from tagwell_streams.log import Backlog, Log
from tagwell_streams.loss_log import Loss
from tagwell_streams.stages.tagging.reinference_sweep import PROGRESS
from tagwell_streams.topics import HANDLED, INPUTS, PUBLIC, VIEW_HTML, internal


class ModelServer(msgspec.Struct):
    url: str
    up: bool
    device: str | None = None
    engine: str | None = None
    precision: str | None = None
    unused_gpu: str | None = None
    """Why the server does not use a GPU that its machine has."""
    down: list[str] = []
    """The listed servers that don't answer, while another does."""


class Sweep(msgspec.Struct):
    records: int = 0
    stale: int = 0


class Status(msgspec.Struct):
    home: str
    runtime: str
    model_server: ModelServer
    models: list[ModelRef]
    audits: dict[str, LivePrecision]
    """By task, the precision of each live model that people have audited in Review."""
    streams: dict[str, Backlog]
    """An input's `waiting` includes what intake has passed on and its stage has yet to handle."""
    dead_letters: int
    losses: list[Loss]
    """The messages that Kafka removed unread, as workers noticed in the last 30 days."""
    sweeps: dict[str, Sweep]
    """The re-inference sweeps that are running, by stream."""
    runs: list[run_log.RunRecord]
    destinations: list[DestinationState]


async def gather_status(home: Home, kafka: str | None, dead_letters: int | None = None) -> Status:
    """Gather the status. A caller that keeps a count of the open dead letters may pass it."""
    cluster = find_cluster(home, kafka)
    async with remote_models(home) as models, open_log(home, kafka) as log:
        server = await models.describe()
        down = await models.servers_down() if server else []
        # Read in the order that events flow, so that none slips between two counts.
        backlogs = {stream: await log.backlog(stream) for stream in dict.fromkeys(HANDLED + PUBLIC)}
        if dead_letters is None:
            dead_letters = sum([1 async for _ in open_letters(log)])
        lost = await loss_log.recent(log)
        sweeps = await _sweeps(log)
        destinations = await list_destinations(log, home.settings.destinations)
    streams = {stream: backlogs[stream] for stream in PUBLIC}
    for stream in INPUTS:
        staged = backlogs.get(internal(stream))
        if staged:
            own = streams[stream]
            streams[stream] = Backlog(own.written, own.waiting + staged.waiting)
    registry = home.registry
    stored = [manifest.card for manifest in filter(None, map(registry.live, registry.names()))]
    live = server.cards if server else stored
    precisions = {card.name: live_precision(home, card.name, card.model) for card in live}
    views = streams["page-views"]
    streams["page-views"] = Backlog(views.written, views.waiting + backlogs[VIEW_HTML].waiting)
    return Status(
        home=str(home.path),
        runtime=f"Kafka at {cluster.servers}" if cluster else "embedded",
        model_server=_model_server(models.url, server, down),
        models=live,
        audits={task: found for task, found in precisions.items() if found.records},
        streams=streams,
        dead_letters=dead_letters,
        losses=lost,
        sweeps=sweeps,
        runs=run_log.read(home),
        destinations=destinations,
    )


def _model_server(url: str, metadata: ServerMetadata | None, down: list[str]) -> ModelServer:
    if metadata is None:
        return ModelServer(url, up=False)
    return ModelServer(
        url,
        up=True,
        device=metadata.device,
        engine=metadata.engine,
        precision=metadata.precision,
        unused_gpu=metadata.unused_gpu,
        down=down,
    )


async def _sweeps(log: Log) -> dict[str, Sweep]:
    sweeps: dict[str, Sweep] = defaultdict(Sweep)
    latest = {message.key: message.value async for message in log.read(PROGRESS)}
    for value in latest.values():
        partition = msgspec.json.decode(value or b"", type=SweepProgress)
        sweeps[partition.stream].records += partition.records
        sweeps[partition.stream].stale += partition.stale
    return {stream: sweep for stream, sweep in sweeps.items() if sweep.stale}
