"""The streams as they run: their latest events, the models' answers, and corrections."""

import asyncio
from collections import Counter, deque
from dataclasses import dataclass, field
from datetime import datetime
from typing import Annotated, Any, Literal

import msgspec
from prometheus_client.parser import text_string_to_metric_families

from tagwell.audience.reader import Rows
from tagwell.config.home import Home
from tagwell_core.errors import TagwellError
from tagwell_core.text import tidy
from tagwell_models.interface import ENTITIES
from tagwell_models.results import EntityResult, FoundEntity, Prediction
from tagwell_models.serving.guards import RequestRefused
from tagwell_models.serving.http_client import RemoteModels
from tagwell_models.serving.metrics import exposition
from tagwell_streams.events import ENRICHED
from tagwell_streams.intake import inputs
from tagwell_streams.log import Backlog, Log, Message, Output
from tagwell_streams.topics import internal

SHOWN = (*ENRICHED, "page-views")
EACH, SHOWN_ENTITIES, SHOWN_CHARACTERS = 12, 4, 160
FORM_FIELDS = ("job_title", "company", "country", "message")
KEPT_EVENTS = 100
MODEL_SECONDS = 60
Text = Annotated[str, msgspec.Meta(max_length=20_000)]


class ConsoleOperation(msgspec.Struct):
    """A command that the console ran. It has no `outcome` until it ends."""

    at: datetime
    command: str
    outcome: Literal["done", "failed"] | None = None
    message: str = ""


@dataclass(frozen=True)
class System:
    home: Home
    kafka: str | None
    log: Log
    models: RemoteModels
    changes: deque[ConsoleOperation] = field(default_factory=lambda: deque(maxlen=10))
    _tails: dict[str, tuple[int, list[Message]]] = field(default_factory=dict)

    async def tail(self, stream: str, count: int) -> list[Message]:
        """Read again only once the stream has moved."""
        written = (await self.log.backlog(stream)).written
        if self._tails.get(stream, (None,))[0] != written:
            self._tails[stream] = written, [x async for x in self.log.read(stream, last=count)]
        return self._tails[stream][1]


class Chip(msgspec.Struct, frozen=True):
    """A label, or with no `name` a task that abstained."""

    task: str
    decision: str
    name: str | None


class Arrival(msgspec.Struct, frozen=True):
    id: str
    stream: str
    at: datetime
    title: str
    tags: list[Chip]
    entities: list[str]
    inferred: bool


class Live(msgspec.Struct, frozen=True):
    """`inferences` are counted only under `tagwell up`."""

    streams: dict[str, Backlog]
    inferences: dict[str, int]
    arrivals: list[Arrival]
    collector_port: int


class Tried(msgspec.Struct, frozen=True):
    prediction: Prediction | None
    entities: tuple[FoundEntity, ...]


class LabelsSent(msgspec.Struct, frozen=True):
    labels: int


async def live(system: System) -> Live:
    """The latest events with their tags, and each input's messages so far and waiting."""
    streams, arrivals = {}, []
    for stream in SHOWN:
        own, staged = [await system.log.backlog(x) for x in (stream, internal(stream))]
        streams[stream] = Backlog(own.written, own.waiting + staged.waiting)
        latest = {
            x.key if stream in ENRICHED else x.origin: x
            for x in await system.tail(f"{stream}.enriched", EACH)
        }
        arrivals += [_arrival(stream, x) for x in latest.values() if x.value]
    inferences = await asyncio.to_thread(_inferences)
    arrivals.sort(key=lambda x: x.at, reverse=True)
    return Live(streams, inferences, arrivals, system.home.settings.ports.collector)


async def events(
    system: System, stream: Literal["events.drift", "events.surges"]
) -> Rows[dict[str, Any]]:
    """The 100 latest events of a stream, the newest first."""
    found = (msgspec.json.decode(x.value or b"") for x in await system.tail(stream, KEPT_EVENTS))
    return Rows.of(list({x["id"]: x for x in found}.values())[::-1])


async def try_texts(
    system: System,
    task: str,
    texts: Annotated[list[Text], msgspec.Meta(max_length=50)],
    entities: bool = False,
) -> Rows[Tried]:
    """The live model's answer for each text, with its candidates. Nothing is stored."""
    system.home.task(task)
    models, answers = system.models, []
    if await models.describe() is None:
        raise RequestRefused(503, "The model server is not running, or is still starting.")
    try:
        async with asyncio.timeout(MODEL_SECONDS):
            for name in (task, ENTITIES) if entities else (task,):
                answers.append(await models.infer(await models.live(name), list(map(tidy, texts))))
    except TimeoutError:
        raise RequestRefused(503, "The model server is too busy to answer.") from None
    return Rows.of(
        [
            Tried(
                x if isinstance(x, Prediction) else None,
                y.entities if isinstance(y, EntityResult) else (),
            )
            for x, y in zip(answers[0], answers[-1], strict=True)
        ]
    )


async def send_labels(
    system: System, labels: Annotated[list[inputs.Label], msgspec.Meta(max_length=1000)]
) -> LabelsSent:
    """Publish corrections on the `labels` stream."""
    for task in {x.task for x in labels}:
        taxonomy = await asyncio.to_thread(system.home.taxonomy, task)
        for x in (x for x in labels if x.task == task):
            for spelling in x.labels or ([x.label] if isinstance(x.label, str | int) else []):
                if taxonomy.find(str(spelling)) is None:
                    raise TagwellError(f"{spelling!r} is not one label of {task}.")
    await system.log.append([Output("labels", None, msgspec.json.encode(x)) for x in labels])
    return LabelsSent(len(labels))


def _arrival(stream: str, message: Message) -> Arrival:
    event = msgspec.json.decode(message.value or b"")
    record, tagged = event["record"], event.get("page") or event
    named = record.get("name") if stream == "companies" else record.get("title")
    if stream == "registrations":
        named = " · ".join(record[x] for x in FORM_FIELDS if x in record)
    title = named or tagged.get("title") or record.get("url") or event["key"]
    chips = [
        Chip(task, tag["decision"], label["name"])
        for task, tag in tagged.get("tags", {}).items()
        for label in tag["labels"] or [{"name": None}]
    ]
    names = [x["name"] for x in tagged.get("entities", [])[:SHOWN_ENTITIES]]
    title = str(title)[:SHOWN_CHARACTERS]
    return Arrival(event["id"], stream, message.time, title, chips, names, event["inferred"])


def _inferences() -> dict[str, int]:
    counts: Counter[str] = Counter()
    own = [x for x in exposition().decode().split("\n") if x.startswith("tagwell_inferences_total")]
    for family in text_string_to_metric_families("\n".join(own)):
        for sample in family.samples:
            counts[sample.labels["outcome"]] += int(sample.value)
    return counts
