"""Intake: the only stage that reads what others wrote.

It turns each input into well-formed internal messages under the right key, or into a dead letter.
"""

from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime
from functools import partial
from typing import Any

import msgspec
from cachetools import TTLCache

from tagwell_core.text import text_digest, tidy
from tagwell_models.interface import ModelClient
from tagwell_models.results import ScoredLabel
from tagwell_models.tasks import Task
from tagwell_streams import messages, metrics
from tagwell_streams.dead_letters import dead_letter
from tagwell_streams.events import Contact, Record
from tagwell_streams.intake import inputs
from tagwell_streams.intake.decoding import Decoder
from tagwell_streams.intake.email_addresses import contact_of, identify_key, is_contact_field
from tagwell_streams.intake.envelopes import KEY_FIELDS
from tagwell_streams.intake.inputs import Invalid, checked_fields, convert
from tagwell_streams.intake.parser_process import MAX_TEXT, read_content
from tagwell_streams.intake.stray_addresses import with_stray_address_moved
from tagwell_streams.intake.times import parse_time
from tagwell_streams.intake.urls import canonical_url, former_keys
from tagwell_streams.log import Message, Output, Route
from tagwell_streams.messages import (
    MAX_AHEAD,
    Correction,
    CorrectRecord,
    CorrectText,
    Identify,
    Order,
    Update,
    View,
    ViewHtml,
)
from tagwell_streams.replays import Input, as_input
from tagwell_streams.settings import StreamSettings
from tagwell_streams.stages.tagging.corrections import training_example
from tagwell_streams.topics import MIB, VIEW_HTML

CALL_FIELDS = {"id", "visitor", "at"}
"""Every Segment call gives these, whatever it says of the person."""
Fields = dict[str, Any]


class Intake:
    """Validates the messages of the input streams, and routes them to the stages."""

    batch_bytes = 2 * MIB

    def __init__(
        self,
        tasks: Mapping[str, Task],
        settings: StreamSettings,
        models: ModelClient,
        *,
        unique_origins: bool = False,
    ) -> None:
        """Set `unique_origins` if two different messages can never have one origin."""
        self._unique_origins = unique_origins
        self._tasks = tasks
        self._settings = settings
        self._models = models
        self.decoder = Decoder(settings)
        self._recently_filled: TTLCache[str, bool] = TTLCache(maxsize=50_000, ttl=3600)
        self._handlers = {
            "pages": self._page,
            "page-views": self._view,
            "registrations": self._registration,
            "companies": self._company,
            "labels": self._label,
        }

    async def process(self, stream: str, batch: Sequence[Message]) -> list[Output]:
        """Return the outputs of a batch of one input stream."""
        return [output for message in batch for output in await self.accept(stream, message)]

    async def accept(self, stream: str, message: Message) -> list[Output]:
        """Return the internal messages that one input becomes, or its dead letter."""
        if stream == VIEW_HTML:
            return await _view_html(message)
        message = as_input(message)
        fields: Fields = {}
        try:
            outputs = []
            for fields, is_partial in await self.decoder.changes(stream, message):
                if stream == "registrations":
                    fields = with_stray_address_moved(fields)
                if fields.get("deleted") is True and stream not in KEY_FIELDS:
                    raise Invalid("bad `deleted`: only a page or a company can be deleted")
                handler = self._company_changes if is_partial else self._handlers[stream]
                outputs += await handler(fields, message)
            return outputs
        except Invalid as cause:
            letter = dead_letter(
                stream, message, str(cause), replay_of=message.replay_of, contact=message.contact
            )
            return [letter, *(_link_sender(fields, message) if stream == "registrations" else [])]

    async def _page(self, fields: Fields, message: Input) -> list[Output]:
        page = convert(fields, inputs.Page)
        url = self._page_key(page.url)
        updated_at = _parse_time_field("updated_at", page.updated_at)
        order = _order(updated_at, message)
        fetched = (message.key or b"").startswith(inputs.FETCHED)
        update = partial(
            Update, url, order, filler=fetched, fetched=fetched, replay_of=message.replay_of
        )
        if page.deleted:
            delete = update(None, undated=updated_at is None)
            keys = former_keys(page.url, self._settings.ignored_url_parameters)
            others = [msgspec.structs.replace(delete, key=key, former_key=True) for key in keys]
            return [each.to("pages") for each in (delete, *others)]
        known: Record = {
            "url": url,
            "vertical": page.vertical,
            "published_at": _parse_time_field("published_at", page.published_at),
            "updated_at": updated_at,
        }
        if message.replay_of and fields.get("truncated") is True:
            # A model failed on the text that had been cut.
            known["truncated"] = True
        record = checked_fields(self._listed_values("pages", fields) | known)
        return [update(record | await read_content(page)).to("pages")]

    async def _view(self, fields: Fields, message: Input) -> list[Output]:
        view = convert(fields, inputs.PageView)
        url = self._page_key(view.url)
        order = _order(_parse_time_field("at", view.at), message)
        known = {"url": url, "visitor": _optional_id(view.visitor), "id": _optional_id(view.id)}
        record = checked_fields(known | {"at": order.at, "user_agent": view.user_agent})
        origin = None if "id" in record else str(message.origin)
        identity = record.get("id") or "/".join(filter(None, [origin, self._message_hash(message)]))
        outputs = [View(url, identity, order.at, record, origin).to("page-views")]
        if (view.html or view.text) and url not in self._recently_filled:
            self._recently_filled[url] = True
            if view.html and not (view.text or "").strip():
                outputs.append(ViewHtml(url, order, view.html, view.title).to("view-html"))
            else:
                outputs.append(await _filler_update(url, order, view))
        return outputs

    async def _registration(self, fields: Fields, message: Input) -> list[Output]:
        form = convert(fields, inputs.Registration)
        at = _parse_time_field("at", form.at)
        known = msgspec.structs.asdict(form)
        known |= {"id": _optional_id(form.id), "visitor": _optional_id(form.visitor), "at": at}
        listed = self._listed_values("registrations", fields)
        record = checked_fields(known | listed)
        order = _order(at, message)
        contact = message.contact or contact_of(fields, message.time)
        if _is_from_segment(message) and record.keys() <= CALL_FIELDS:
            return _identify(record.get("visitor"), order.at, contact)
        if not message.contact:
            check_registration(fields, listed)
        update = Update(
            record.get("id") or str(message.origin),
            order,
            record,
            contact=contact,
            message_hash=None if "id" in record else self._message_hash(message),
            replay_of=message.replay_of,
        )
        return [update.to("registrations")]

    async def _company_changes(self, fields: Fields, message: Input) -> list[Output]:
        return await self._company(fields, message, is_partial=True)

    async def _company(
        self, fields: Fields, message: Input, *, is_partial: bool = False
    ) -> list[Output]:
        is_partial = is_partial or _is_from_segment(message)
        company = convert(fields, inputs.CompanyChanges if is_partial else inputs.Company)
        key = str(company.id)
        updated_at = _parse_time_field("updated_at", company.updated_at)
        update = partial(Update, key, _order(updated_at, message), replay_of=message.replay_of)
        if company.deleted:
            return [update(None, undated=updated_at is None).to("companies")]
        fields = fields | {"id": key, "updated_at": updated_at, "deleted": None}
        record = checked_fields(fields)
        return [update(fields if is_partial else record, partial=is_partial).to("companies")]

    async def _label(self, fields: Fields, message: Input) -> list[Output]:
        """Turn a label into a correction of one record, or of every record with its text."""
        label = convert(fields, inputs.LabelInput)
        task = self._tasks.get(label.task)
        if task is None:
            raise Invalid(f"unknown task {label.task[:80]!r}: not one of {', '.join(self._tasks)}")
        correction = Correction(_order(None, message), await self._resolve_labels(label, task))
        if label.key is not None:
            if task.stream is None:
                raise Invalid(f"task {label.task!r} has no stream, so it needs `text`, not `key`")
            key = self._page_key(str(label.key)) if task.stream == "pages" else str(label.key)
            return [CorrectRecord(key, label.task, correction).to(task.stream)]
        text = tidy(label.text or "")
        if not text:
            raise Invalid("missing field: a label needs `text` or `key`")
        if len(text) > 2 * MAX_TEXT:
            raise Invalid(f"too large: the limit of `text` is {2 * MAX_TEXT:,} characters")
        outputs = [training_example(label.task, None, text, correction)]
        if task.stream:
            everywhere = CorrectText(text_digest(text), label.task, correction)
            outputs.append(everywhere.to(task.stream, Route.EVERY_PARTITION))
        return outputs

    async def _resolve_labels(
        self, label: inputs.LabelInput, task: Task
    ) -> tuple[ScoredLabel, ...] | None:
        """Look up a correction's labels in the live taxonomy. Returns None for a withdrawal."""
        if label.labels is not None:
            spellings = label.labels
        elif label.label is msgspec.UNSET:
            raise Invalid("missing field: a label needs `label` or `labels`")
        elif label.label is None:
            return None
        else:
            spellings = [label.label]
        taxonomy = await self._models.taxonomy(await self._models.live(label.task))
        labels = {}
        for spelling in map(str, spellings):
            found = taxonomy.find(spelling)
            if found is None:
                raise Invalid(f"unknown label {spelling!r}: not in the taxonomy of {label.task!r}")
            labels[found.id] = ScoredLabel(found.id, found.name, 1.0)
        if len(labels) > 1 and not task.multi_label:
            raise Invalid(f"too many labels: task {label.task!r} takes one")
        return tuple(labels.values())

    def _message_hash(self, message: Message) -> str | None:
        return None if self._unique_origins else message.hash()

    def _listed_values(self, stream: str, fields: Fields) -> Record:
        """Return the values of the extra fields that the settings and templates ask for."""
        names = listed_fields(stream, self._tasks, self._settings)
        return {name: fields.get(name) for name in names}

    def _page_key(self, url: str) -> str:
        try:
            return canonical_url(url, self._settings.ignored_url_parameters)
        except ValueError as error:
            raise Invalid(f"bad `url`: {error}") from error


def listed_fields(stream: str, tasks: Mapping[str, Task], settings: StreamSettings) -> list[str]:
    """Return the names of the extra fields that the settings and templates ask for.

    Any other field that is not built in may be personal data.
    """
    names = [name for task in tasks.values() if task.stream == stream for name in task.fields]
    if stream == "registrations":
        names += settings.registration_fields
    built_in = inputs.INPUT_TYPES[stream].__struct_fields__
    return [name for name in dict.fromkeys(names) if name not in built_in]


def check_registration(fields: Fields, listed: Iterable[str]) -> None:
    """Raise Invalid if no known field has a value, as when a form is wrapped in an envelope.

    An envelope may have an `id` and a time of its own, so those don't count. A blank value counts
    as a form that was left empty, unless a nested object stands beside it.
    """
    built_in = [name for name in inputs.Registration.__struct_fields__ if name not in ("id", "at")]
    known = [*built_in, *listed]
    values = [fields.get(name) for name in [*known, *filter(is_contact_field, fields)]]
    if any(isinstance(value, dict) for value in fields.values()):
        values = [value for value in values if str(value).strip()]
    if all(value is None for value in values):
        raise Invalid(
            f"missing field: a registration needs one of {', '.join(known)}, email or user_id. "
            "If it is inside an envelope, such as Snowplow's or CloudEvents', unwrap it first"
        )


def _is_from_segment(message: Message) -> bool:
    return (message.key or b"").startswith(inputs.SEGMENT)


def _identify(visitor: str | None, at: datetime, contact: Contact | None) -> list[Output]:
    """Handle an `identify` with nothing to tag. Sites send one with every page."""
    if visitor is None or contact is None:
        metrics.IGNORED.labels("registrations", "unchanged").inc()
        return []
    return [Identify(identify_key(visitor, contact), visitor, at, contact).to("registrations")]


def _link_sender(fields: Fields, message: Input) -> list[Output]:
    """Link a rejected registration's visitor to its address, so that both can be forgotten."""
    try:
        visitor = _optional_id(msgspec.convert(fields.get("visitor"), inputs.OptionalId))
    except msgspec.ValidationError:
        return []
    contact = contact_of(fields, message.time)
    if visitor is None or contact is None:
        return []
    # Without its domain, the link gives the visitor's profile no account.
    contact = msgspec.structs.replace(contact, domain=None)
    key = f"{identify_key(visitor, contact)}/rejected"
    return [Identify(key, visitor, message.time, contact).to("registrations")]


async def _view_html(message: Message) -> list[Output]:
    """Parse the HTML that a view carried. The view has gone on, so bad HTML is only counted."""
    try:
        carried = messages.decode(message.value or b"")
        if not isinstance(carried, ViewHtml):
            raise ValueError("it is not the HTML of a view")
    except (msgspec.DecodeError, ValueError) as error:
        return [dead_letter(VIEW_HTML, message, f"not Tagwell's: {error}")]
    content = inputs.Content(url=carried.key, html=carried.html, title=carried.title)
    try:
        return [await _filler_update(carried.key, carried.order, content)]
    except Invalid:
        metrics.IGNORED.labels("pages", "unreadable").inc()
        return []


async def _filler_update(url: str, order: Order, content: inputs.Content) -> Output:
    """Make an update from the content that a view carried. It only fills in an unknown page."""
    record = {"url": url} | await read_content(content)
    return Update(url, order, record, filler=True).to("pages")


def _parse_time_field(field: str, value: str | float | None) -> datetime | None:
    try:
        return None if value is None or value == "" else parse_time(value)
    except ValueError as error:
        raise Invalid(f"bad `{field}`: {error}") from error


def _order(stated: datetime | None, message: Message) -> Order:
    """Rank a message by its stated time, or by its own time if it states none."""
    at = stated or message.time
    if at > datetime.now(UTC) + MAX_AHEAD:
        raise Invalid(f"time in the future: {at.isoformat()} is more than 24 hours ahead")
    return Order(at, message.origin, message.time)


def _optional_id(value: str | int | None) -> str | None:
    return None if value is None or value == "" else str(value)
