"""The API's handler for one record: a page, a company or a registration."""

from typing import Any, Literal

import msgspec
from litestar import Request, get
from litestar.params import FromQuery

from tagwell.audience.reader import AudienceReader, NotFound
from tagwell.audience.records import find_record
from tagwell.audience.review_queue import is_corrected_by_key
from tagwell.console.access import is_read_only
from tagwell.console.context import Context
from tagwell_streams.events import Enriched


class TaskInput(msgspec.Struct, frozen=True):
    """What a task reads of a record, and which correction the record has for it, if any.

    With `by_key`, a correction must name the record, and not its text.
    """

    text: str | None
    by_key: bool
    corrected_by: Literal["key", "text"] | None


class RecordDetails(msgspec.Struct, frozen=True):
    """A record's latest enriched event, and the input of each task that tags its stream."""

    event: dict[str, Any]
    tasks: dict[str, TaskInput]


@get("/record")
async def record(
    request: Request[Any, Any, Any],
    context: Context,
    stream: FromQuery[Literal["pages", "companies", "registrations"]],
    key: FromQuery[str],
) -> RecordDetails:
    """Return a record with its tags and entities. A page's key is its URL."""

    def query(reader: AudienceReader) -> Enriched | None:
        stored_key = reader.canonical_url(key) if stream == "pages" else key
        return find_record(reader.store, stream, stored_key)

    event = await context.fast_queries.run(query)
    if event is None:
        raise NotFound("There is no such record. It may be deleted, or still on its way.")
    settings = context.home.settings
    if is_read_only(request) and stream == "registrations":
        # A field can be both a contact field and one that records keep.
        hidden = settings.audience.contact_fields
        fields = {name: value for name, value in event.record.items() if name not in hidden}
        event = msgspec.structs.replace(event, record=fields)
    await context.corrections.catch_up(context.log)

    def task_input(name: str) -> TaskInput:
        text = settings.tasks[name].render(event.record)
        by_key = not text or is_corrected_by_key(stream, text)
        if name not in event.tags or event.tags[name].decision != "corrected":
            return TaskInput(text, by_key, None)
        has_own = context.corrections.in_force(name, event.key, "")
        has_text = text and context.corrections.in_force(name, None, text)
        return TaskInput(text, by_key, "text" if has_text and not has_own else "key")

    names = [name for name, task in settings.tasks.items() if task.stream == stream]
    return RecordDetails(msgspec.to_builtins(event), {name: task_input(name) for name in names})


HANDLERS = [record]
