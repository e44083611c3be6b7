"""The API's handlers for review: tasks, their labels, their unsure values, and corrections."""

import asyncio
from typing import Annotated

import msgspec
from litestar import Response, get, post
from litestar.params import FromQuery, JSONBody
from litestar.status_codes import HTTP_200_OK

from tagwell.audience import review_queue
from tagwell.audience.reader import AudienceReader, Rows
from tagwell.audience.review_queue import UnsureValue
from tagwell.console.context import Context
from tagwell.console.paging import Listing, QueryPager
from tagwell_core.errors import TagwellError
from tagwell_streams.intake import inputs
from tagwell_streams.log import Output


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
    """List the values on which a task abstained or gave a parent, the most frequent first."""
    context.home.task(task)

    def query(reader: AudienceReader) -> Rows[UnsureValue]:
        return Rows(
            review_queue.unsure_counts(reader.store).get(task, 0),
            lambda start, stop: review_queue.unsure_values(reader.store, task, start, stop),
        )

    return await pager.query(context.fast_queries, query)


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
        for label in correction.labels or single:
            if taxonomies[correction.task].find(str(label)) is None:
                raise TagwellError(f"{label!r} is not one label of {correction.task}.")
    await context.log.append(
        [Output("labels", None, msgspec.json.encode(correction)) for correction in corrections]
    )
    return LabelsSent(len(corrections))


HANDLERS = [tasks, taxonomy, unsure, send_labels]
