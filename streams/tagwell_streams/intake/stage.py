"""Intake: the only stage that reads what others wrote.

It turns each input into well-formed internal messages under the right key, or into a dead letter.
"""

from collections.abc import Collection, Mapping, Sequence
from functools import partial

import msgspec

from tagwell_models.interface import ModelClient
from tagwell_models.tasks import Task
from tagwell_streams.dead_letters import dead_letter
from tagwell_streams.events import Record
from tagwell_streams.intake import inputs
from tagwell_streams.intake.decoding import Decoder
from tagwell_streams.intake.envelopes import KEY_FIELDS, Change
from tagwell_streams.intake.fields import (
    Fields,
    is_from_segment,
    order_of,
    page_key,
    parse_time_field,
    record_key,
)
from tagwell_streams.intake.inputs import Invalid, checked_fields, convert
from tagwell_streams.intake.labels import LabelIntake
from tagwell_streams.intake.parser_process import read_content
from tagwell_streams.intake.registrations import accept_registration, link_rejected
from tagwell_streams.intake.stray_addresses import with_stray_address_moved
from tagwell_streams.intake.urls import former_keys
from tagwell_streams.intake.views import ViewIntake, accept_view_html
from tagwell_streams.log import Message, Output
from tagwell_streams.messages import Update
from tagwell_streams.replays import Input, as_input
from tagwell_streams.settings import StreamSettings
from tagwell_streams.topics import MIB, VIEW_HTML


class Intake:
    """Validates the messages of the input streams, and routes them to the stages."""

    batch_bytes = 2 * MIB

    def __init__(
        self,
        tasks: Mapping[str, Task],
        settings: StreamSettings,
        models: ModelClient,
        *,
        contact_fields: Collection[str] = (),
        unique_origins: bool = False,
    ) -> None:
        """Set `unique_origins` if two different messages can never have one origin."""
        self._unique_origins = unique_origins
        self._tasks = tasks
        self._settings = settings
        self.decoder = Decoder(settings)
        self._contact_fields = contact_fields
        views = ViewIntake(settings, contact_fields, unique_origins=unique_origins)
        self._handlers = {
            "pages": self._page,
            "page-views": views.accept_view,
            "interactions": views.accept_interaction,
            "registrations": self._registration,
            "companies": self._company,
            "labels": LabelIntake(tasks, settings, models).accept,
        }

    async def process(self, stream: str, batch: Sequence[Message]) -> list[Output]:
        """Return the outputs of a batch of one input stream."""
        return [output for message in batch for output in await self.accept(stream, message)]

    async def accept(self, stream: str, message: Message) -> list[Output]:
        """Return the internal messages that one input becomes, or its dead letter."""
        if stream == VIEW_HTML:
            return await accept_view_html(message)
        message = as_input(message)
        fields: Fields = {}
        try:
            outputs = []
            for fields, is_partial in await self._changes(stream, message):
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
            return [letter, *(link_rejected(fields, message) if stream == "registrations" else [])]

    async def _changes(self, stream: str, message: Input) -> list[Change]:
        if is_from_segment(message):
            # Anyone may have named its traits, so they must not pass for an envelope or an id.
            return [Change(inputs.parse(message.value or b""))]
        return await self.decoder.changes(stream, message)

    async def _page(self, fields: Fields, message: Input) -> list[Output]:
        page = convert(fields, inputs.Page)
        url = page_key(page.url, self._settings.ignored_url_parameters)
        updated_at = parse_time_field("updated_at", page.updated_at)
        order = order_of(updated_at, message)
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
            "published_at": parse_time_field("published_at", page.published_at),
            "updated_at": updated_at,
        }
        if message.replay_of and fields.get("truncated") is True:
            # A model failed on the text that had been cut.
            known["truncated"] = True
        record = checked_fields(self._listed_values("pages", fields) | known)
        return [update(record | await read_content(page)).to("pages")]

    async def _registration(self, fields: Fields, message: Input) -> list[Output]:
        listed = self._listed_values("registrations", fields)
        message_hash = None if self._unique_origins else message.hash()
        return accept_registration(fields, message, listed, self._contact_fields, message_hash)

    async def _company_changes(self, fields: Fields, message: Input) -> list[Output]:
        return await self._company(fields, message, is_partial=True)

    async def _company(
        self, fields: Fields, message: Input, *, is_partial: bool = False
    ) -> list[Output]:
        is_partial = is_partial or is_from_segment(message)
        company = convert(fields, inputs.CompanyChanges if is_partial else inputs.Company)
        key = record_key(company.id, company.id_source)
        updated_at = parse_time_field("updated_at", company.updated_at)
        update = partial(Update, key, order_of(updated_at, message), replay_of=message.replay_of)
        if company.deleted:
            return [update(None, undated=updated_at is None).to("companies")]
        fields = fields | {"id": str(company.id), "updated_at": updated_at, "deleted": None}
        record = checked_fields(fields)
        return [update(fields if is_partial else record, partial=is_partial).to("companies")]

    def _listed_values(self, stream: str, fields: Fields) -> Record:
        """Return the values of the extra fields that the settings and templates ask for."""
        names = listed_fields(stream, self._tasks, self._settings)
        return {name: fields.get(name) for name in names}


def listed_fields(stream: str, tasks: Mapping[str, Task], settings: StreamSettings) -> list[str]:
    """Return the names of the extra fields that the settings and templates ask for.

    Any other field that is not built in may be personal data.
    """
    names = [name for task in tasks.values() if task.stream == stream for name in task.fields]
    if stream == "registrations":
        names += settings.registration_fields
    built_in = inputs.INPUT_TYPES[stream].__struct_fields__
    return [name for name in dict.fromkeys(names) if name not in built_in]
