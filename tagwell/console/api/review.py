"""The API's handlers for review: tasks, their labels, unsure values and audits."""

import asyncio
from typing import Annotated, Any

import msgspec
from litestar import Request, Response, get, post
from litestar.params import FromQuery, JSONBody
from litestar.status_codes import HTTP_200_OK

from tagwell.audience import review_queue
from tagwell.audience.audit_sample import SampledTag, sampled_tags
from tagwell.audience.reader import AudienceReader, Rows
from tagwell.audience.records import count_corrected
from tagwell.audience.review_queue import UnsureValue
from tagwell.console.context import Context
from tagwell.console.hidden_fields import refuse_hidden_texts
from tagwell.console.paging import Listing, QueryPager
from tagwell.services import audits
from tagwell.services.audits import LivePrecision
from tagwell.services.corrections import label_ids, subject_of

RECENT_CORRECTIONS = 300
Name = Annotated[str, msgspec.Meta(min_length=1, max_length=200)]


class TaskSummary(msgspec.Struct, frozen=True):
    name: str
    stream: str | None
    multi_label: bool
    unsure: int


class LabelSummary(msgspec.Struct, frozen=True):
    id: str
    name: str
    parent: str | None


class LabelGains(msgspec.Struct, frozen=True):
    """The corrections in force, and the records that have one as their tag.

    If the live model is trained, `scores` are on held-out rows, and `gate` compares it with the
    model that it replaced.
    """

    corrections: int
    corrected_records: int
    trained_on: int | None = None
    scores: dict[str, float] = {}
    gate: str | None = None


class AuditRequest(msgspec.Struct, forbid_unknown_fields=True):
    """A sampled tag's `id` and `model`, its labels as `tagged`, and the right `labels`.

    Null `labels` withdraw the verdict. `key` or `text` is that of the correction which was sent
    with it, if any, so that undoing the correction withdraws the verdict too.
    """

    task: str
    model: Name
    id: Name
    tagged: Annotated[list[str], msgspec.Meta(min_length=1)]
    labels: list[str] | None
    key: str | None = None
    text: str | None = None


@get("/tasks")
async def tasks(context: Context, pager: QueryPager) -> Response[Listing[TaskSummary]]:
    """List the tasks, each with the number of distinct values that it is unsure of."""
    counts = await context.fast_queries.run(lambda reader: review_queue.unsure_counts(reader.store))
    summaries = [
        TaskSummary(name, task.stream, task.multi_label, counts.get(name, 0))
        for name, task in context.home.settings.tasks.items()
    ]
    return pager.items(summaries)


@get("/taxonomy")
async def taxonomy(
    context: Context, pager: QueryPager, task: FromQuery[str]
) -> Response[Listing[LabelSummary]]:
    """List a task's labels that are in use."""
    labels = await context.fast_queries.run(lambda reader: reader.taxonomy(task))
    return pager.items([LabelSummary(label.id, label.name, label.parent) for label in labels])


@get("/unsure")
async def unsure(
    request: Request[Any, Any, Any], context: Context, pager: QueryPager, task: FromQuery[str]
) -> Response[Listing[UnsureValue]]:
    """List the values on which a task abstained or gave a parent, the most useful first."""
    refuse_hidden_texts(request, context.home, task)
    await context.corrections.catch_up(context.log)
    corrected = [x.text for x in context.corrections.all_in_force(task)[-RECENT_CORRECTIONS:]]

    def query(reader: AudienceReader) -> Rows[UnsureValue]:
        store = reader.store
        return Rows(
            review_queue.unsure_counts(store).get(task, 0),
            lambda start, stop: review_queue.unsure_values(store, task, start, stop, corrected),
        )

    return await pager.query(context.fast_queries, query)


@get("/audits")
async def audit_sample(
    request: Request[Any, Any, Any], context: Context, pager: QueryPager, task: FromQuery[str]
) -> Response[Listing[SampledTag]]:
    """List random tags that the live model accepted and nobody has audited. Take them in order."""
    refuse_hidden_texts(request, context.home, task)

    def query(reader: AudienceReader) -> Rows[SampledTag]:
        live = context.home.registry.live(task)
        if live is None:
            return Rows.of([])
        audited = audits.audited_ids(context.home, task, live.card.model)
        return Rows.of(sampled_tags(reader.store, live.card.model, audited))

    return await pager.query(context.fast_queries, query)


@post("/audits", status_code=HTTP_200_OK, sync_to_thread=True)
def send_audit(context: Context, data: JSONBody[AuditRequest]) -> LivePrecision:
    """Store a verdict on a sampled tag, and return its model's precision. It corrects nothing."""
    home = context.home
    labels = home.taxonomy(data.task)
    if data.labels is None:
        audits.withdraw_verdict(home, data.task, data.model, data.id)
    else:
        tagged = label_ids(labels, data.task, data.tagged)
        true = label_ids(labels, data.task, data.labels)
        subject = subject_of(data.key, data.text or "")
        audits.save_verdict(home, data.task, data.model, data.id, tagged, true, subject)
    return audits.live_precision(home, data.task, data.model)


@get("/precision", sync_to_thread=True)
def precision(context: Context, task: FromQuery[str]) -> LivePrecision | None:
    """Return the live model's precision by its audits, or null if the task has no model yet."""
    context.home.task(task)
    live = context.home.registry.live(task)
    return audits.live_precision(context.home, task, live.card.model) if live else None


@get("/gains")
async def gains(context: Context, task: FromQuery[str]) -> LabelGains:
    """Return what a task's labels have gained so far: corrected records, and a trained model."""
    context.home.task(task)
    await context.corrections.catch_up(context.log)
    corrections = context.corrections.all_in_force(task)
    records = await context.fast_queries.run(lambda reader: count_corrected(reader.store, task))
    live = await asyncio.to_thread(context.home.registry.live, task)
    if not live or not live.trained:
        return LabelGains(len(corrections), records)
    return LabelGains(
        len(corrections),
        records,
        trained_on=live.trained.examples,
        scores=live.scores,
        gate=live.trained.gate.reason if live.trained.gate else None,
    )


HANDLERS = [tasks, taxonomy, unsure, audit_sample, send_audit, precision, gains]
