"""The API's handlers for the running streams: their latest events, and the models' answers."""

import asyncio
from collections import Counter
from collections.abc import Collection
from datetime import datetime
from typing import Annotated, Any, Literal

import msgspec
from litestar import Request, Response, get, post
from litestar.params import FromQuery, JSONBody
from litestar.status_codes import HTTP_200_OK
from prometheus_client.parser import text_string_to_metric_families

from tagwell.console.access import CHANGES_NOTHING
from tagwell.console.context import Context
from tagwell.console.hidden_fields import hidden_fields, without_fields
from tagwell.console.paging import Listing, Pager, Paging, QueryPager
from tagwell_core.text import tidy
from tagwell_models.interface import ENTITIES
from tagwell_models.results import EntityResult, FoundEntity, Prediction
from tagwell_models.serving.guards import RequestRefused
from tagwell_models.serving.metrics import exposition
from tagwell_streams.events import ENRICHED, Entity
from tagwell_streams.log import Backlog, Message
from tagwell_streams.topics import internal

SHOWN_STREAMS = (*ENRICHED, "page-views")
EVENTS_PER_STREAM = 12
MAX_SHOWN_ENTITIES = 4
MAX_TITLE_CHARACTERS = 160
FORM_FIELDS = ("job_title", "company", "country", "message")
MAX_EVENTS = 10_000
INFERENCE_TIMEOUT_SECONDS = 60
Text = Annotated[str, msgspec.Meta(max_length=20_000)]


class TagSummary(msgspec.Struct, frozen=True):
    """A label that a task gave. It has no `name` if the task abstained."""

    task: str
    decision: str
    id: str | None
    name: str | None


class EventSummary(msgspec.Struct, frozen=True):
    """An enriched event, as one row of the Live view."""

    id: str
    stream: str
    key: str | None
    """The key of the record, or of a view's page if that is known."""
    visitor: str | None
    at: datetime
    title: str
    tags: list[TagSummary]
    entities: list[Entity]
    inferred: bool


class LiveActivity(msgspec.Struct, frozen=True):
    """All that the Live view shows. `inferences` are counted only under `tagwell up`."""

    streams: dict[str, Backlog]
    inferences: dict[str, int]
    arrivals: list[EventSummary]
    collector_port: int


class TryTextsRequest(Paging):
    task: str
    texts: Annotated[list[Text], msgspec.Meta(max_length=50)]
    entities: bool = False


class TextResult(msgspec.Struct, frozen=True):
    """The model's answer for `text`. A record gets the `corrected` labels, if there are any."""

    text: str
    prediction: Prediction | None
    entities: tuple[FoundEntity, ...]
    corrected: tuple[str, ...] | None


@get("/live")
async def live(request: Request[Any, Any, Any], context: Context) -> LiveActivity:
    """Return the latest events with their tags, and each input's messages so far and waiting."""
    hidden = hidden_fields(request, context.home)
    backlogs = {}
    arrivals = []
    for stream in SHOWN_STREAMS:
        at_input = await context.log.backlog(stream)
        after_intake = await context.log.backlog(internal(stream))
        backlogs[stream] = Backlog(at_input.written, at_input.waiting + after_intake.waiting)
        # Only a record's latest revision is shown, but every view is.
        latest = {
            message.key if stream in ENRICHED else message.origin: message
            for message in await context.tail(f"{stream}.enriched", EVENTS_PER_STREAM)
        }
        arrivals += [
            _summarize(stream, message, hidden) for message in latest.values() if message.value
        ]
    inferences = await asyncio.to_thread(_count_inferences)
    arrivals.sort(key=lambda event: event.at, reverse=True)
    return LiveActivity(backlogs, inferences, arrivals, context.home.settings.ports.collector)


@get("/events")
async def events(
    context: Context, pager: QueryPager, stream: FromQuery[Literal["events.drift", "events.surges"]]
) -> Response[Listing[dict[str, Any]]]:
    """List the 10,000 latest events of a stream, the newest first."""
    messages = await context.tail(stream, MAX_EVENTS)
    decoded = (msgspec.json.decode(message.value or b"") for message in messages)
    by_id = {event["id"]: event for event in decoded}
    return pager.items(list(reversed(by_id.values())))


@post("/try", status_code=HTTP_200_OK, opt=CHANGES_NOTHING)
async def try_texts(
    request: Request[Any, Any, Any], context: Context, data: JSONBody[TryTextsRequest]
) -> Response[Listing[TextResult]]:
    """Return the live model's answer for each text, and any correction. Nothing is stored."""
    context.home.task(data.task)
    models = context.models
    if await models.describe() is None:
        raise RequestRefused(503, "The model server is not running, or is still starting.")
    texts = [tidy(text) for text in data.texts]
    names = [data.task, ENTITIES] if data.entities else [data.task]
    try:
        async with asyncio.timeout(INFERENCE_TIMEOUT_SECONDS):
            answers = [await models.infer(await models.live(name), texts) for name in names]
    except TimeoutError:
        raise RequestRefused(503, "The model server is too busy to answer.") from None
    await context.corrections.catch_up(context.log)
    taxonomy = await models.taxonomy(await models.live(data.task))

    def corrected(text: str) -> tuple[str, ...] | None:
        correction = context.corrections.in_force(data.task, None, text)
        if correction is None:
            return None
        # A correction lapses once all its labels are retired.
        return (taxonomy.current(correction.labels) or None) if correction.labels else ()

    results = [
        TextResult(
            text,
            prediction if isinstance(prediction, Prediction) else None,
            linked.entities if isinstance(linked, EntityResult) else (),
            corrected(text),
        )
        for text, prediction, linked in zip(texts, answers[0], answers[-1], strict=True)
    ]
    return Pager(request, data).items(results)


def _summarize(stream: str, message: Message, hidden: Collection[str]) -> EventSummary:
    event = msgspec.json.decode(message.value or b"")
    if stream == "registrations" and hidden:
        registration = msgspec.json.decode(message.value or b"", type=ENRICHED[stream])
        event = msgspec.to_builtins(without_fields(registration, hidden))
    record = event["record"]
    # A view has the tags of its page.
    tagged = event.get("page") or event
    if stream == "registrations":
        name = " · ".join(record[field] for field in FORM_FIELDS if record.get(field))
    else:
        name = record.get("name" if stream == "companies" else "title")
    title = name or tagged.get("title") or record.get("url") or event["key"]
    return EventSummary(
        id=event["id"],
        stream=stream,
        key=event["key"] if stream in ENRICHED else (event["page"] or {}).get("key"),
        visitor=record.get("visitor") if stream != "companies" else None,
        at=message.time,
        title=str(title)[:MAX_TITLE_CHARACTERS],
        tags=[
            TagSummary(task, tag["decision"], label["id"], label["name"])
            for task, tag in tagged.get("tags", {}).items()
            for label in tag["labels"] or [{"id": None, "name": None}]
        ],
        entities=msgspec.convert(tagged.get("entities", [])[:MAX_SHOWN_ENTITIES], list[Entity]),
        inferred=event["inferred"],
    )


def _count_inferences() -> dict[str, int]:
    """Sum the metric `tagwell_inferences_total` by outcome."""
    lines = exposition().decode().split("\n")
    wanted = "\n".join(line for line in lines if line.startswith("tagwell_inferences_total"))
    counts: Counter[str] = Counter()
    for family in text_string_to_metric_families(wanted):
        for sample in family.samples:
            counts[sample.labels["outcome"]] += int(sample.value)
    return counts


HANDLERS = [live, events, try_texts]
