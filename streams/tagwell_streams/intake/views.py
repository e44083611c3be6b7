"""Turns page views and interactions into the messages of the view join."""

from collections.abc import Collection
from functools import lru_cache, partial

import msgspec
from cachetools import TTLCache

from tagwell_core.hashing import digest
from tagwell_core.text import tidy
from tagwell_streams import messages, metrics
from tagwell_streams.dead_letters import dead_letter
from tagwell_streams.events import VIEW, Record
from tagwell_streams.intake import inputs
from tagwell_streams.intake.consent import choices_of, stated_consent
from tagwell_streams.intake.email_addresses import contact_of, stand_in
from tagwell_streams.intake.field_names import snake_case
from tagwell_streams.intake.fields import (
    Fields,
    is_public,
    is_undated,
    optional_id,
    order_of,
    page_key,
    parse_time_field,
    record_key,
)
from tagwell_streams.intake.inputs import Invalid, checked_fields, convert
from tagwell_streams.intake.parser_process import read_content
from tagwell_streams.intake.placeholders import is_placeholder_id
from tagwell_streams.intake.senders import identity_of, sender_of
from tagwell_streams.intake.urls import TEXT_SCHEME, canonical_url
from tagwell_streams.log import Message, Output
from tagwell_streams.messages import Claim, Order, Update, View, ViewHtml
from tagwell_streams.settings import StreamSettings
from tagwell_streams.topics import VIEW_HTML

MAX_CACHED_URLS = 5_000
ANONYMOUS_FIELDS = frozenset(inputs.PageView.__struct_fields__) - {"user_id", "consent"}
"""A view that has no other field says nothing about a person, which is quick to see."""
CONTENT_FIELDS = frozenset(["type", *inputs.Content.__struct_fields__])
"""These are about what was read, though a contact field may also be named `title`."""


class ViewIntake:
    """Validates views and interactions, and passes on the content that they carry."""

    def __init__(
        self, settings: StreamSettings, contact_fields: Collection[str], *, unique_origins: bool
    ) -> None:
        self._ignored_parameters = settings.ignored_url_parameters
        self._page_key = lru_cache(MAX_CACHED_URLS)(
            partial(
                page_key, ignored_parameters=self._ignored_parameters, canonicalise=canonical_url
            )
        )
        self._contact_fields = contact_fields
        self._unique_origins = unique_origins
        self._recently_filled: TTLCache[str, bool] = TTLCache(maxsize=50_000, ttl=3600)

    async def accept_view(self, fields: Fields, message: Message) -> list[Output]:
        """Return the messages of a page view."""
        view = convert(fields, inputs.PageView)
        url = self._page_key(view.url)
        order = order_of(parse_time_field("at", view.at), message)
        visitor = optional_id(view.visitor)
        record: Record = {"url": url, "visitor": visitor, "id": optional_id(view.id)}
        record |= {"at": order.at, "user_agent": view.user_agent}
        claim = None
        if not fields.keys() <= ANONYMOUS_FIELDS:
            record["consent"] = stated_consent(fields, has_questions=False) or None
            personal = {} if view.user_id is None else {"user_id": view.user_id}
            claim = self._claim(record, personal, order, message)
        outputs = [self._view(record, view.id_source, claim, message)]
        if view.html or view.text:
            outputs += await self._fill(url, order, view)
        return outputs

    async def accept_interaction(self, fields: Fields, message: Message) -> list[Output]:
        """Return the messages of an interaction, which the join treats as a view with a type."""
        interaction = convert(fields, inputs.Interaction)
        url = self._content_key(interaction)
        at = parse_time_field("at", interaction.at)
        order = order_of(at, message)
        record: Record = {
            "type": snake_case(interaction.type) or VIEW,
            "url": url,
            "visitor": _visitor_of(interaction, fields, message),
            "id": optional_id(interaction.id),
            "at": order.at,
            "consent": stated_consent(fields) or None,
        }
        personal = {name: value for name, value in fields.items() if name not in CONTENT_FIELDS}
        claim = self._claim(record, personal, order, message, dated=not is_undated(at, message))
        outputs = [self._view(record, interaction.id_source, claim, message)]
        if interaction.title or interaction.text:
            content = inputs.Content(url=url, title=interaction.title, text=interaction.text)
            outputs += await self._fill(url, order, content)
        return outputs

    def _content_key(self, interaction: inputs.Interaction) -> str:
        """Return the key of an interaction's page. Content with no URL is keyed by its words."""
        if (interaction.url or "").strip():
            return page_key(interaction.url or "", self._ignored_parameters)
        title = tidy(interaction.title or "")
        text = tidy(interaction.text or "")
        return f"{TEXT_SCHEME}{digest(title, text)}" if text else f"title:{digest(title)}"

    def _claim(
        self, record: Record, fields: Fields, order: Order, message: Message, *, dated: bool = True
    ) -> Claim | None:
        """Return what an input says about its person, or None if it says nothing."""
        public = is_public(message)
        contact = contact_of(fields, message.time) if fields else None
        identity = identity_of(record["visitor"], contact, public=public)
        if not identity.identifiers and not record["consent"]:
            return None
        sender = sender_of(fields, self._contact_fields, public=public)
        choices = choices_of(record["consent"] or {}, order, public=public, dated=dated)
        return Claim.of(identity, order, sender, choices, linked=True, has_read=True)

    def _view(
        self, record: Record, id_source: str | int | None, claim: Claim | None, message: Message
    ) -> Output:
        if id_source is not None:
            record["id_source"] = optional_id(id_source)
        record = checked_fields(record)
        origin = None
        if "id" in record:
            identity = record_key(record["id"], id_source)
        else:
            origin = str(message.origin)
            identity = origin if self._unique_origins else f"{origin}/{message.hash()}"
        view = View(record["url"], identity, record["at"], record, origin, claim=claim)
        return view.to("page-views")

    async def _fill(self, url: str, order: Order, content: inputs.Content) -> list[Output]:
        """Pass on content in case its page is unknown, at most once an hour."""
        if url in self._recently_filled:
            return []
        self._recently_filled[url] = True
        if content.html and not (content.text or "").strip():
            return [ViewHtml(url, order, content.html, content.title).to("view-html")]
        return [await _filler_update(url, order, content)]


async def accept_view_html(message: Message) -> list[Output]:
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


def _visitor_of(interaction: inputs.Interaction, fields: Fields, message: Message) -> str:
    """Return an interaction's visitor, or the id under which someone with none has a profile."""
    visitor = optional_id(interaction.visitor)
    if visitor and not is_placeholder_id(visitor):
        return visitor
    if is_public(message):
        # That profile may be a known person's.
        raise Invalid("missing field: with a public key, an interaction needs `visitor`")
    contact = contact_of(fields, message.time)
    if contact and contact.user:
        return stand_in("user", contact.user)
    if contact and contact.addresses:
        return stand_in("email", contact.addresses[0])
    raise Invalid(
        "missing field: an interaction needs `visitor`, `user_id` or `email`. "
        "A placeholder, such as null or a test address, does not count"
    )


async def _filler_update(url: str, order: Order, content: inputs.Content) -> Output:
    """Make an update from the content that a view carried. It only fills in an unknown page."""
    record = {"url": url} | await read_content(content)
    return Update(url, order, record, filler=True).to("pages")
