"""Reads the fields that several inputs have: times, ids and URLs."""

from collections.abc import Callable, Collection
from datetime import UTC, datetime
from typing import Any

from tagwell_streams.intake.inputs import PUBLIC_SEGMENT, SEGMENT, Invalid
from tagwell_streams.intake.times import parse_time
from tagwell_streams.intake.urls import content_key
from tagwell_streams.log import Message
from tagwell_streams.messages import MAX_AHEAD, Order

Fields = dict[str, Any]


def parse_time_field(field: str, value: str | float | None) -> datetime | None:
    """Return a field's time, or None if it is blank. Raises Invalid if it is no time."""
    try:
        return None if value is None or value == "" else parse_time(value)
    except ValueError as error:
        raise Invalid(f"bad `{field}`: {error}") from error


def order_of(stated: datetime | None, message: Message) -> Order:
    """Rank a message by its stated time, or by its own time if it states none."""
    at = stated or message.time
    if at > datetime.now(UTC) + MAX_AHEAD:
        raise Invalid(f"time in the future: {at.isoformat()} is more than 24 hours ahead")
    return Order(at, message.origin, message.time)


def optional_id(value: str | int | None) -> str | None:
    """Return an id as text, or None if it is empty."""
    return None if value is None or value == "" else str(value)


def record_key(record_id: str | int, id_source: str | int | None) -> str:
    """Return the key of the record with an id, which its source keeps apart from another's."""
    source = optional_id(id_source)
    return f"{source}:{record_id}" if source else str(record_id)


def page_key(
    url: str,
    ignored_parameters: Collection[str],
    canonicalise: Callable[[str, Collection[str]], str] = content_key,
) -> str:
    """Return the key of the page at a URL. Raises Invalid if it is none."""
    try:
        return canonicalise(url, ignored_parameters)
    except ValueError as error:
        raise Invalid(f"bad `url`: {error}") from error


def is_from_segment(message: Message) -> bool:
    """Return whether the collector made this message of a Segment call."""
    return (message.key or b"").startswith(SEGMENT)


def is_undated(stated: datetime | None, message: Message) -> bool:
    """Return whether an input may be of any age. A Segment call with no time is made now."""
    return stated is None and not is_from_segment(message)


def is_public(message: Message) -> bool:
    """Return whether this message came with a public write key, which anyone can read."""
    return (message.key or b"").startswith(PUBLIC_SEGMENT)
