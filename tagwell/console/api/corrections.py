"""The API's handlers that send corrections, list their history and undo them."""

import asyncio
import time
from collections.abc import Sequence
from datetime import datetime
from typing import Annotated, Any

import msgspec
from litestar import Request, Response, get, post
from litestar.params import FromQuery, JSONBody
from litestar.status_codes import HTTP_200_OK

from tagwell.audience.reader import AudienceReader, NotFound, Rows
from tagwell.console.context import ConsoleContext, Context
from tagwell.console.hidden_fields import refuse_hidden_texts
from tagwell.console.paging import Listing, QueryPager
from tagwell.services import audits
from tagwell.services.corrections import MAX_KEPT_CHARACTERS, label_ids, subject_of
from tagwell.services.dead_letters import MAX_KEPT_BYTES
from tagwell_core.errors import TagwellError
from tagwell_models.serving.guards import RequestRefused
from tagwell_models.taxonomy.tree import Taxonomy
from tagwell_streams.intake.inputs import LabelInput
from tagwell_streams.log import Output
from tagwell_streams.topics import internal

NEW_LABEL_WAIT_SECONDS = 45
"""How long a correction waits for the live model to get a label that was added to its file."""
NEW_LABEL_POLL_SECONDS = 2


class SendLabelsRequest(msgspec.Struct, forbid_unknown_fields=True):
    labels: Annotated[list[LabelInput], msgspec.Meta(max_length=1000)]
    wait: Annotated[bool, msgspec.Meta(description="Wait for a worker to apply them.")] = False


class LabelsSent(msgspec.Struct, frozen=True):
    """`applied` is true if the call waited, and saw the workers apply the corrections."""

    labels: int
    applied: bool


class UndoRequest(msgspec.Struct, forbid_unknown_fields=True):
    id: str


class CorrectionSummary(msgspec.Struct, frozen=True):
    """A correction of a record, or with no `key` of a text. A withdrawal has null `labels`."""

    id: str
    at: datetime
    key: str | None
    text: str
    labels: tuple[str, ...] | None
    names: list[str]
    replaced: bool


@post("/labels", status_code=HTTP_200_OK)
async def send_labels(context: Context, data: JSONBody[SendLabelsRequest]) -> LabelsSent:
    """Publish corrections on the `labels` stream. One that can't be used is refused."""
    return await _send(context, data.labels, wait=data.wait)


@get("/corrections")
async def corrections(
    request: Request[Any, Any, Any], context: Context, pager: QueryPager, task: FromQuery[str]
) -> Response[Listing[CorrectionSummary]]:
    """List a task's corrections and withdrawals, from any source, the newest first."""
    refuse_hidden_texts(request, context.home, task)
    history = context.corrections
    await history.catch_up(context.log)
    examples = history.of_task(task)

    def query(reader: AudienceReader) -> Rows[CorrectionSummary]:
        taxonomy = reader.taxonomy(task)

        def between(start: int, stop: int) -> list[CorrectionSummary]:
            return [
                CorrectionSummary(
                    id=example.id,
                    at=example.at,
                    key=example.key,
                    text=example.text[:MAX_KEPT_CHARACTERS],
                    labels=example.labels,
                    names=[taxonomy[x].name if x in taxonomy else x for x in example.labels or ()],
                    replaced=history.revisions(task, example.key, example.text)[-1:] != [example],
                )
                for example in examples[start:stop]
            ]

        return Rows(len(examples), between)

    return await pager.query(context.fast_queries, query)


@post("/corrections/undo", status_code=HTTP_200_OK)
async def undo_correction(context: Context, data: JSONBody[UndoRequest]) -> LabelsSent:
    """Put back the correction that this one replaced, or else the model's own answer."""
    await context.corrections.catch_up(context.log)
    example = context.corrections.find(data.id)
    if example is None:
        raise NotFound("There is no such correction.")
    task = example.task
    *earlier, latest = context.corrections.revisions(task, example.key, example.text)
    if latest != example:
        raise RequestRefused(409, "Nothing was undone, because a later correction has replaced it.")
    text = example.text if example.key is None else None
    undo = LabelInput(task, text, example.key, label=None)
    if earlier and earlier[-1].labels is not None:
        undo = LabelInput(task, text, example.key, labels=list(earlier[-1].labels))
    sent = await _send(context, [undo], wait=True)
    subject = subject_of(example.key, example.text)
    await asyncio.to_thread(audits.withdraw_verdicts_on, context.home, task, subject)
    return sent


async def _send(context: ConsoleContext, labels: Sequence[LabelInput], *, wait: bool) -> LabelsSent:
    """Publish corrections. Raises an error if one is unusable, or is seen to be rejected."""
    tasks = {label.task for label in labels}
    for task in tasks:
        await _check(context, task, [label for label in labels if label.task == task])
    values = [msgspec.json.encode(label) for label in labels]
    await context.letters.catch_up(context.log)
    earlier = set(context.letters.by_id)
    await context.log.append([Output("labels", None, value) for value in values])
    streams = filter(None, {context.home.task(task).stream for task in tasks})
    applied = wait and await context.wait_for_workers(["labels", *map(internal, streams)])
    await context.letters.catch_up(context.log)
    starts = {value[:MAX_KEPT_BYTES] for value in values}
    new = (letter for letter in context.letters.by_id.values() if letter.id not in earlier)
    causes = [letter.cause for letter in new if letter.value in starts]
    if causes:
        raise TagwellError(f"Rejected {len(causes):,} of {len(values):,} corrections: {causes[0]}.")
    return LabelsSent(len(values), applied)


async def _check(context: ConsoleContext, task: str, labels: Sequence[LabelInput]) -> None:
    """Refuse corrections that would become dead letters, before any of them is sent."""
    is_multi_label = context.home.task(task).multi_label
    written = await asyncio.to_thread(context.home.taxonomy, task)
    wanted: set[str] = set()
    for label in labels:
        if label.key is None and not (label.text or "").strip():
            raise TagwellError("A correction needs a text or a key.")
        single = [label.label] if isinstance(label.label, str | int) else []
        ids = label_ids(written, task, label.labels or single)
        if len(ids) > 1 and not is_multi_label:
            raise TagwellError(f"{task} takes one label, and this has {len(ids)}.")
        wanted.update(ids)
    await _wait_until_live(context, task, written, wanted)


async def _wait_until_live(
    context: ConsoleContext, task: str, written: Taxonomy, wanted: set[str]
) -> None:
    """Return once the live model has these labels of the file, which is all that intake accepts."""
    models = context.models
    deadline = time.monotonic() + NEW_LABEL_WAIT_SECONDS
    missing: set[str] = set()
    while wanted and await models.describe():
        live = await models.taxonomy(await models.live(task))
        if all(map(live.find, wanted)):
            break
        missing = {label for label in wanted if not live.find(label)}
        if time.monotonic() > deadline:
            raise RequestRefused(
                409,
                f"Nothing was saved. “{written[min(missing)].name}” is in the taxonomy's file, "
                "but the live model does not have it yet. Try again in a minute.",
            )
        await asyncio.sleep(NEW_LABEL_POLL_SECONDS)
    if missing:
        # The workers hear of a new version up to a second after the console.
        await asyncio.sleep(NEW_LABEL_POLL_SECONDS)


HANDLERS = [send_labels, corrections, undo_correction]
