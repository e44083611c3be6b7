"""Marks forgotten people for good, and builds the messages that tell each stage."""

from datetime import datetime

import msgspec

from tagwell_core.hashing import digest
from tagwell_streams.intake.email_addresses import marker, spellings
from tagwell_streams.log import Output, Route
from tagwell_streams.messages import Forget
from tagwell_streams.stages.base import State
from tagwell_streams.stages.partitioning import every_partition

ERASED = "internal.erased"
KEY_OWNERS = {"forgotten": every_partition}


class Erased(msgspec.Struct, frozen=True):
    """A forgotten registration, in hashes alone, so that its training examples can be found."""

    record: str
    texts: dict[str, str]
    """The `text_key` of each task's input that holds the person's own words."""
    format: int = 1


def forget(who: str) -> list[Output]:
    """Return the messages that erase a person. `who` is a visitor, a user's id or an address."""
    addresses = [text for text in spellings(who) if "@" in text]
    markers = dict.fromkeys(map(marker, [who, *addresses]))
    return [*(_broadcast(hashed, "registrations") for hashed in markers), *_forget_views(who)]


def forget_browser(visitor: str) -> list[Output]:
    """Return the messages that erase a visitor of someone who is forgotten by address.

    Others may have registered on the same browser, so registrations with another address stay.
    """
    return [_broadcast(nameless(visitor), "registrations"), *_forget_views(visitor)]


def nameless(visitor: str) -> str:
    """Return the marker of a visitor's registrations that have no e-mail address."""
    return digest("nameless", visitor)


def mark(state: State, hashed: str, now: datetime) -> None:
    """Record that a marker is forgotten. A repeat keeps the first time."""
    state.put(f"forgotten/{hashed}", marked_at(state, hashed) or now)


def marked_at(state: State, hashed: str) -> datetime | None:
    """Return when a marker was forgotten, or None if it never was."""
    return state.get(f"forgotten/{hashed}", datetime)


def _forget_views(visitor: str) -> list[Output]:
    return [_broadcast(marker(visitor), "page-views"), Forget(visitor).to("profiles")]


def _broadcast(hashed: str, stream: str) -> Output:
    return Forget(hashed).to(stream, Route.EVERY_PARTITION)
