"""The API's handlers for review: tasks, their labels, unsure values, audits and corrections."""

import asyncio
from collections.abc import Sequence
from typing import Annotated

import msgspec
from litestar import Response, get, post
from litestar.params import FromQuery, JSONBody
from litestar.status_codes import HTTP_200_OK

from tagwell.audience import review_queue
from tagwell.audience.audit_sample import SampledTag, sampled_tags
from tagwell.audience.reader import AudienceReader, Rows
from tagwell.audience.review_queue import UnsureValue
from tagwell.console.context import Context
from tagwell.console.paging import Listing, QueryPager
from tagwell.services import audits
from tagwell.services.audits import LivePrecision
from tagwell_core.errors import TagwellError
from tagwell_models.taxonomy.tree import Taxonomy
from tagwell_streams.events import TrainingExample
from tagwell_streams.intake import inputs
from tagwell_streams.log import Output
from tagwell_streams.stages.tagging.corrections import EXAMPLES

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


class SendLabelsRequest(msgspec.Struct, forbid_unknown_fields=True):
    labels: Annotated[list[inputs.LabelInput], msgspec.Meta(max_length=1000)]


class LabelsSent(msgspec.Struct, frozen=True):
    labels: int


class AuditRequest(msgspec.Struct, forbid_unknown_fields=True):
    """A sampled tag's `id` and `model`, its labels as `tagged`, and the right `labels`.

    Null `labels` withdraw the verdict.
    """

    task: str
    model: Name
    id: Name
    tagged: Annotated[list[str], msgspec.Meta(min_length=1)]
    labels: list[str] | None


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
    context: Context, pager: QueryPager, task: FromQuery[str]
) -> Response[Listing[UnsureValue]]:
    """List the values on which a task abstained or gave a parent, the most useful first."""
    context.home.task(task)
    messages = await context.tail(EXAMPLES, RECENT_CORRECTIONS)
    examples = (msgspec.json.decode(x.value, type=TrainingExample) for x in messages if x.value)
    latest = {(x.key, x.text): x.labels for x in examples if x.task == task}
    corrected = [text for (_, text), labels in latest.items() if labels is not None]

    def query(reader: AudienceReader) -> Rows[UnsureValue]:
        store = reader.store
        return Rows(
            review_queue.unsure_counts(store).get(task, 0),
            lambda start, stop: review_queue.unsure_values(store, task, start, stop, corrected),
        )

    return await pager.query(context.fast_queries, query)


@get("/audits")
async def audit_sample(
    context: Context, pager: QueryPager, task: FromQuery[str]
) -> Response[Listing[SampledTag]]:
    """List random tags that the live model accepted and nobody has audited. Take them in order."""
    context.home.task(task)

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
        tagged = _label_ids(labels, data.task, data.tagged)
        true = _label_ids(labels, data.task, data.labels)
        audits.save_verdict(home, data.task, data.model, data.id, tagged, true)
    return audits.live_precision(home, data.task, data.model)


@get("/precision", sync_to_thread=True)
def precision(context: Context, task: FromQuery[str]) -> LivePrecision | None:
    """Return the live model's precision by its audits, or null if the task has no model yet."""
    context.home.task(task)
    live = context.home.registry.live(task)
    return audits.live_precision(context.home, task, live.card.model) if live else None


@post("/labels", status_code=HTTP_200_OK)
async def send_labels(context: Context, data: JSONBody[SendLabelsRequest]) -> LabelsSent:
    """Publish corrections on the `labels` stream."""
    corrections = data.labels
    taxonomies = {
        task: await asyncio.to_thread(context.home.taxonomy, task)
        for task in {correction.task for correction in corrections}
    }
    for correction in corrections:
        single = [correction.label] if isinstance(correction.label, str | int) else []
        _label_ids(taxonomies[correction.task], correction.task, correction.labels or single)
    await context.log.append(
        [Output("labels", None, msgspec.json.encode(correction)) for correction in corrections]
    )
    return LabelsSent(len(corrections))


def _label_ids(labels: Taxonomy, task: str, spellings: Sequence[str | int]) -> list[str]:
    """Return the ids of labels that are given by id, name or alias."""
    ids = []
    for spelling in spellings:
        label = labels.find(str(spelling))
        if label is None:
            raise TagwellError(f"{spelling!r} is not one label of {task}.")
        ids.append(label.id)
    return ids


HANDLERS = [tasks, taxonomy, unsure, audit_sample, send_audit, precision, send_labels]
