"""The API's handler for one record: a page, a company or a registration."""

from typing import Any, Literal

import msgspec
from litestar import Request, get
from litestar.params import FromQuery

from tagwell.audience.account_queries import account_of_company
from tagwell.audience.person_queries import registrant
from tagwell.audience.reader import AudienceReader, NotFound
from tagwell.audience.records import find_record
from tagwell.audience.review_queue import is_corrected_by_key
from tagwell.console.context import Context
from tagwell.console.hidden_fields import hidden_fields, without_fields
from tagwell_streams.events import Enriched


class TaskInput(msgspec.Struct, frozen=True):
    """What a task reads of a record, and which correction the record has for it, if any.

    With `by_key`, a correction must name the record, and not its text.
    """

    text: str | None
    by_key: bool
    corrected_by: Literal["key", "text"] | None


class RecordDetails(msgspec.Struct, frozen=True):
    """A record's latest enriched event, and the input of each task that tags its stream.

    `person` is who made a registration, and `account` is a company's account if it has people.
    """

    event: dict[str, Any]
    tasks: dict[str, TaskInput]
    person: str | None
    account: str | None


@get("/record")
async def record(
    request: Request[Any, Any, Any],
    context: Context,
    stream: FromQuery[Literal["pages", "companies", "registrations"]],
    key: FromQuery[str],
) -> RecordDetails:
    """Return a record with its tags and entities. A page's key is its URL."""

    def query(reader: AudienceReader) -> tuple[Enriched, str | None, str | None]:
        store = reader.store
        event = find_record(store, stream, reader.canonical_url(key) if stream == "pages" else key)
        if event is None:
            raise NotFound("There is no such record. It may be deleted, or still on its way.")
        person = registrant(store, event) if stream == "registrations" else None
        account = account_of_company(store, key) if stream == "companies" else None
        return event, person, account

    event, person, account = await context.fast_queries.run(query)
    settings = context.home.settings
    if stream == "registrations":
        event = without_fields(event, hidden_fields(request, context.home))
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
    inputs = {name: task_input(name) for name in names}
    return RecordDetails(msgspec.to_builtins(event), inputs, person, account)


HANDLERS = [record]
