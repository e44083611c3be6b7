"""Translates the calls of Segment's tracking API into rows of the input streams."""

import re
from collections.abc import Collection
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any
from urllib.parse import urljoin, urlsplit

import msgspec

from tagwell.collector.settings import host_of
from tagwell.collector.write_keys import Browser, Hosts
from tagwell_streams.intake.times import parse_time

Fields = dict[str, Any]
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
PUBLIC_VIEW_FIELDS = ("id", "visitor", "at", "url", "user_agent")


class CallContext(msgspec.Struct, rename="camel"):
    page: Fields | None = None
    user_agent: str | None = None
    traits: Fields | None = None


class Call(msgspec.Struct, rename="camel"):
    type: str | None = None
    message_id: Id = None
    anonymous_id: Id = None
    user_id: Id = None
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
    )


def translate(
    call: Call, form_events: Collection[str], browser: Browser | None = None
) -> tuple[str, Fields] | None:
    """Return a call's stream and row, or None for a call that Tagwell has no use for."""
    context = call.context or CallContext()
    properties = call.properties or {}
    at = call.timestamp or call.original_timestamp
    common = {"id": call.message_id, "visitor": call.anonymous_id or call.user_id, "at": at}
    person = common | {"user_id": call.user_id}
    match call.type:
        case "page":
            url = _page_url(properties, context.page or {}, browser)
            content = {name: properties[name] for name in CONTENT_FIELDS if name in properties}
            return "page-views", common | {"url": url, "user_agent": context.user_agent} | content
        case "identify":
            return "registrations", _trait_fields(context.traits) | _trait_fields(
                call.traits
            ) | person
        case "track" if call.event in form_events:
            fields = _trait_fields(context.traits) | _form_fields(properties)
            return "registrations", {"form": fields.get("form_name", call.event)} | fields | person
        case "group":
            traits = {_snake_case(name): value for name, value in (call.traits or {}).items()}
            if "website" in traits:
                traits.setdefault("domain", traits["website"])
            return "companies", traits | {"id": call.group_id, "updated_at": at, "deleted": None}
        case None:
            raise ValueError("missing field: a call in a batch needs `type`")
    return None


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
        raise Forbidden("A public key may send only views and registrations.")
    identity = f"{min(hosts, key=len)}:{row['id']}" if row["id"] else None
    row = row | {"id": identity, "at": _correct_clock_skew(row["at"], sent_at, now)}
    if stream == "page-views":
        if host_of(row["url"]) not in hosts:
            raise Forbidden("The page is not on this write key's site.")
        return {name: row[name] for name in PUBLIC_VIEW_FIELDS}
    return row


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
