"""Translates the calls of Segment's tracking API into rows of the input streams."""

import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any
from urllib.parse import urljoin, urlsplit

import msgspec

from tagwell.collector.settings import CollectorSettings, host_of
from tagwell.collector.write_keys import Browser, Hosts
from tagwell_streams.events import Purpose
from tagwell_streams.intake.consent import StatedConsent, read_answer, stated_consent
from tagwell_streams.intake.email_addresses import is_stand_in, own_addresses
from tagwell_streams.intake.field_names import plain_name, snake_case
from tagwell_streams.intake.inputs import MAX_TYPE_LENGTH, Invalid
from tagwell_streams.intake.times import parse_time
from tagwell_streams.intake.urls import content_key
from tagwell_streams.stages.erasure import PERSON_PREFIX

Fields = dict[str, Any]
StreamRow = tuple[str, Fields]
Id = str | int | None
CALL_NAMES = {
    "p": "page",
    "i": "identify",
    "g": "group",
    "t": "track",
    "b": "batch",
    "a": "alias",
    "s": "screen",
}
"""The names of the calls, by the short paths that Segment's browser library uses."""
MAX_CLOCK_SKEW = timedelta(minutes=5)
MAX_EVENT_AGE = timedelta(days=7)
CONTENT_FIELDS = ("title", "html", "text", "turns")
RESERVED_TRAITS = ("user_id", "id_source", "alias")
URL_PROPERTIES = ("url", "content_url", "link_url", "file_url", "link", "href")
"""The properties by which a `track` call names its content."""
INTERACTION_TYPES = {
    "email_click": re.compile(r"mail.*click|click.*mail"),
    "download": re.compile(r"download"),
    "badge_scan": re.compile(r"badge"),
    "session": re.compile(
        r"(session|webinar).*(attend|join|watch)|(attend|join).*(session|webinar)"
    ),
    "meeting": re.compile(r"meeting(?!.*cancel)"),
}
"""The names of the `track` events that are of a built-in type. Any other is a type of its own."""
CONSENT_CATEGORIES: dict[Purpose, tuple[str, ...]] = {
    "analytics": (
        "analytics",
        "performance",
        "statistics",
        "measurement",
        "analytics_storage",
        "C0002",
        "marketingAndAnalytics",
    ),
    "marketing": (
        "marketing",
        "advertising",
        "advertisement",
        "targeting",
        "ad_storage",
        "C0004",
        "marketingAndAnalytics",
    ),
}
"""The usual names in consent managers. C0002 and C0004 are OneTrust's."""


class CallContext(msgspec.Struct, rename="camel"):
    page: Fields | None = None
    user_agent: str | None = None
    traits: Fields | None = None
    consent: Any = None


class Call(msgspec.Struct, rename="camel"):
    type: str | None = None
    message_id: Id = None
    anonymous_id: Id = None
    user_id: Id = None
    previous_id: Id = None
    group_id: Id = None
    event: str | None = None
    timestamp: str | float | None = None
    original_timestamp: str | float | None = None
    sent_at: str | float | None = None
    properties: Fields | None = None
    traits: Fields | None = None
    context: CallContext | None = None


class Envelope(msgspec.Struct, rename="camel"):
    """The fields of a batch, or of a single call, that apply to the whole request."""

    write_key: str | None = None
    batch: list[msgspec.Raw] | None = None
    context: Any = None
    sent_at: Any = None


class Forbidden(Exception):
    """A public key may not send this."""


def merge_context(own: CallContext | None, shared: CallContext) -> CallContext:
    """Lay a call's context over its batch's, field by field."""
    if own is None:
        return shared
    return CallContext(
        page=(shared.page or {}) | (own.page or {}),
        user_agent=own.user_agent or shared.user_agent,
        traits=(shared.traits or {}) | (own.traits or {}),
        consent=own.consent or shared.consent,
    )


def translate(
    call: Call, settings: CollectorSettings, browser: Browser | None = None
) -> list[StreamRow]:
    """Return a call's rows with their streams. There are none if Tagwell has no use for it."""
    context = call.context or CallContext()
    properties = call.properties or {}
    at = call.timestamp or call.original_timestamp
    person: Fields = {"id": call.message_id, "visitor": call.anonymous_id or call.user_id, "at": at}
    if call.user_id is not None:
        person["user_id"] = call.user_id
    consent = _consent(context.consent, settings.consent_categories) if context.consent else {}
    if consent:
        person["consent"] = consent
    match call.type:
        case "page":
            url = _page_url(properties, context.page or {}, browser)
            content = {name: properties[name] for name in CONTENT_FIELDS if name in properties}
            view = person | {"url": url, "user_agent": context.user_agent} | content
            return [("page-views", view)]
        case "identify":
            traits = _trait_fields(context.traits) | _trait_fields(call.traits)
            return [_registration(traits, person)]
        case "alias" if call.previous_id and call.user_id:
            return [("registrations", person | {"visitor": call.previous_id, "alias": True})]
        case "track" if call.event in settings.form_events:
            return _form_rows(call, context, person)
        case "track":
            interaction = _interaction(call, context, browser)
            if interaction:
                return _interaction_rows(interaction, context, person)
        case "group":
            traits = {_snake_case(name): value for name, value in (call.traits or {}).items()}
            if "website" in traits:
                traits.setdefault("domain", traits["website"])
            row = {"id": call.group_id, "updated_at": at, "deleted": None, "id_source": None}
            return [("companies", traits | row)]
        case None:
            raise ValueError("missing field: a call in a batch needs `type`")
    # A consent manager announces a change with a `track` call that says nothing else.
    return [("registrations", person)] if consent else []


def _form_rows(call: Call, context: CallContext, person: Fields) -> list[StreamRow]:
    """Return a form's registration, and a row for its sender if it may be for someone else.

    The call's user id, traits and consent are those of whoever filled in the form, who may be
    registering a colleague. The two rows share only their visitor, and the people stage decides
    whether that joins them.
    """
    traits = _trait_fields(context.traits)
    typed = _form_fields(call.properties or {})
    named = {"form": (traits | typed).get("form_name", call.event)}
    typed_addresses = own_addresses(typed | {"user_id": None})
    known_addresses = own_addresses(traits | {"user_id": call.user_id})
    if not typed_addresses or not set(typed_addresses).isdisjoint(known_addresses):
        return [_registration(named | traits | typed, person)]

    banner = person.get("consent", {})
    registrant = {name: person[name] for name in ("id", "visitor", "at")}
    if known_addresses:
        form = named | typed
        for_sender = banner
    else:
        # It may be the sender's own form, so their refusals hold unless a box overrides them.
        form = named | traits | typed
        boxes = _boxes(form)
        for_sender = {purpose: x for purpose, x in banner.items() if purpose not in boxes}
        refused = {purpose: x for purpose, x in banner.items() if not x}
        if refused:
            registrant["consent"] = refused
    rows = [_registration(form, registrant)]
    if person["visitor"] and (call.user_id or for_sender):
        sender = person | {"consent": for_sender, "email": next(iter(known_addresses), None)}
        rows.insert(0, ("registrations", sender))
    return rows


def _interaction_rows(interaction: Fields, context: CallContext, person: Fields) -> list[StreamRow]:
    """Return an interaction. An address that is not among its user's traits only joins its visitor.

    A user may book a meeting for a colleague.
    """
    email = interaction["email"]
    is_trait = email == _form_fields(context.traits or {}).get("email")
    if not email or is_trait or "user_id" not in person:
        return [("interactions", interaction | person)]
    link = {"id": person["id"], "visitor": person["visitor"], "at": person["at"], "email": email}
    return [("interactions", interaction | person | {"email": None}), ("registrations", link)]


def _registration(fields: Fields, person: Fields) -> StreamRow:
    """Join a form's fields and its call's, so that no trait can pass for one of the call's."""
    fields = {name: value for name, value in fields.items() if name not in RESERVED_TRAITS}
    if "consent" in person:
        # A box on the form is a newer choice than the banner's, which every call repeats.
        person = person | {"consent": person["consent"] | _boxes(fields)}
    return "registrations", fields | person


def _boxes(fields: Fields) -> StatedConsent:
    """Return the consent on a form. Intake makes a dead letter of an answer that can't be read."""
    try:
        return stated_consent(fields)
    except Invalid:
        return {}


def _consent(given: object, custom: Mapping[Purpose, Collection[str]]) -> StatedConsent:
    """Read `context.consent`. A purpose is refused if any of its categories is."""
    if not isinstance(given, dict):
        return {}
    preferences = given.get("categoryPreferences", given)
    if not isinstance(preferences, dict):
        return {}
    answers = {}
    for name, value in preferences.items():
        # A consent manager may put other things there, such as a region.
        with suppress(Invalid):
            answers[plain_name(name)] = read_answer(name, value)
    consent = {}
    for purpose, categories in {**CONSENT_CATEGORIES, **custom}.items():
        # The script tag names the purposes themselves, whatever the setting says.
        names = [*categories, purpose] if preferences is given else categories
        found = (answers.get(plain_name(name)) for name in names)
        stated = [answer for answer in found if answer is not None]
        if stated:
            consent[purpose] = all(stated)
    return consent


def _interaction(call: Call, context: CallContext, browser: Browser | None) -> Fields | None:
    """Return the fields of a `track` call that names content, or None if it names none."""
    properties = _form_fields(call.properties or {})
    texts = {name: x for name, x in properties.items() if isinstance(x, str) and x.strip()}
    url = next((texts[name] for name in URL_PROPERTIES if name in texts), None)
    content = {name: texts[name] for name in ("title", "text") if name in texts}
    try:
        page_url = (context.page or {}).get("url") or (browser.address if browser else "")
        if url and url.startswith("/"):
            url = urljoin(str(page_url), url)
        if url:
            content_key(url)
    except ValueError:
        url = None
    # A public key can name only the pages of its own site.
    is_named = host_of(url) in browser.hosts if browser else url or content
    event = snake_case(call.event or "")[:MAX_TYPE_LENGTH]
    if not is_named or not event:
        return None
    kind = next((name for name, names in INTERACTION_TYPES.items() if names.search(event)), event)
    email = _form_fields(context.traits or {}).get("email")
    # In any other event, such as an invitation, that property may be the recipient's address.
    if not email and kind in INTERACTION_TYPES:
        email = texts.get("email")
    return {"type": kind, "url": url, "email": email if isinstance(email, str) else None} | content


def _page_url(properties: Fields, page: Fields, browser: Browser | None) -> str:
    """Find the URL that was viewed.

    Segment's browser library sends a page's canonical link in place of its address. That link may
    be relative, or name the site from which the article was syndicated.
    """
    given = [
        url for url in (properties.get("url"), page.get("url")) if url and isinstance(url, str)
    ]
    if not given:
        raise ValueError("a `page` needs `properties.url` or `context.page.url`")
    if browser is None:
        return urljoin(given[-1], given[0]) if host_of(given[0]) is None else given[0]
    url = given[0]
    if host_of(url) in browser.hosts:
        return url
    address = next((other for other in given if host_of(other) in browser.hosts), browser.address)
    resolved = urljoin(address, url)
    if host_of(resolved) in browser.hosts:
        return resolved
    site = urlsplit(address)
    if site.path.strip("/"):
        return address
    # Only the site is known. A call with no `path` is not the library's, and means another site.
    if "path" not in properties | page:
        return resolved
    return urlsplit(resolved)._replace(scheme=site.scheme, netloc=site.netloc).geturl()


def restrict_to_public(
    stream: str, row: Fields, hosts: Hosts, sent_at: object, now: datetime
) -> Fields:
    """Cut a row down to what a public key may send.

    That excludes a page's content, another site's pages, and the ids of another source.
    """
    if stream == "companies":
        raise Forbidden("A public key may send only views, interactions and registrations.")
    identity = f"{min(hosts, key=len)}:{row['id']}" if row["id"] else None
    row = row | {"id": identity, "at": _correct_clock_skew(row["at"], sent_at, now)}
    visitor = str(row["visitor"])
    if is_stand_in(visitor) or visitor.startswith(PERSON_PREFIX):
        raise Forbidden("A public key may not use an id that Tagwell gave to a person.")
    if stream == "registrations":
        return row
    if host_of(row["url"]) not in hosts:
        raise Forbidden("The page is not on this write key's site.")
    return {name: value for name, value in row.items() if name not in CONTENT_FIELDS}


def _correct_clock_skew(at: object, sent_at: object, now: datetime) -> datetime:
    """Return an event's time by the collector's clock, or `now` if it is implausible.

    A browser's clock may be far off, but it still knows how long an event has waited.
    """
    with suppress(ValueError, OverflowError):
        moment = parse_time(at)
        sent = parse_time(sent_at) if sent_at else now
        if abs(now - sent) > MAX_CLOCK_SKEW:
            moment = now - (sent - moment)
        if now - MAX_EVENT_AGE < moment < now + MAX_CLOCK_SKEW:
            return moment
    return now


def _trait_fields(traits: Fields | None) -> Fields:
    """Read a person's traits. Only here is `title` a job title: in an event it names a page."""
    fields = _form_fields(traits or {})
    if "title" in fields:
        fields.setdefault("job_title", fields["title"])
    return fields


def _form_fields(given: Fields) -> Fields:
    """Rename a form's fields to snake case, and flatten its company and country."""
    fields = {_snake_case(name): value for name, value in given.items()}
    company = fields.get("company")
    if isinstance(company, dict):
        fields["company"] = company.get("name")
    address = fields.get("address")
    if isinstance(address, dict) and address.get("country"):
        fields.setdefault("country", address["country"])
    if "company_name" in fields:
        fields.setdefault("company", fields["company_name"])
    return fields


def _snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[ -]+", "_", name[:200]).lower()
