"""The permanent markers of forgotten people, and the messages that spread them."""

from datetime import datetime

import msgspec

from tagwell_core.hashing import digest
from tagwell_streams.intake.contacts import marker
from tagwell_streams.log import Output, Route
from tagwell_streams.messages import Forget
from tagwell_streams.stages.base import State

ERASED = "internal.erased"


class Erased(msgspec.Struct, frozen=True):
    """A forgotten registration, in hashes alone, so that its training examples can be found."""

    record: str
    texts: dict[str, str]
    """The `text_key` of each task's input that holds the person's own words."""
    format: int = 1


def forget(who: str) -> list[Output]:
    """`who` is a visitor's id or an e-mail address."""
    markers = dict.fromkeys(map(marker, [who, who.lower()] if "@" in who else [who]))
    return [*(_everywhere(x, "registrations") for x in markers), *_forget_views(who)]


def forget_browser(visitor: str) -> list[Output]:
    """Of someone who is forgotten by e-mail. Others may have registered on the same browser."""
    return [_everywhere(nameless(visitor), "registrations"), *_forget_views(visitor)]


def nameless(visitor: str) -> str:
    """The marker of a visitor's registrations that have no e-mail address."""
    return digest("nameless", visitor)


def mark(state: State, hashed: str, now: datetime) -> None:
    state.put(f"forgotten/{hashed}", marked_at(state, hashed) or now)


def marked_at(state: State, hashed: str) -> datetime | None:
    return state.get(f"forgotten/{hashed}", datetime)


def _forget_views(visitor: str) -> list[Output]:
    return [_everywhere(marker(visitor), "page-views"), Forget(visitor).to("profiles")]


def _everywhere(hashed: str, stream: str) -> Output:
    return Forget(hashed).to(stream, Route.EVERY_PARTITION)
