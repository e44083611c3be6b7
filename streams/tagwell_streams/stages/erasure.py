"""Marks forgotten people for good, and builds the messages that tell each stage."""

import re
from collections.abc import Iterable
from datetime import datetime

import msgspec

from tagwell_core.hashing import digest
from tagwell_streams.intake.email_addresses import marker, spellings
from tagwell_streams.log import Output, Route
from tagwell_streams.messages import Claim, Forget
from tagwell_streams.stages.base import State
from tagwell_streams.stages.partitioning import every_partition

ERASED = "internal.erased"
FORGOTTEN = "internal.forgotten"
"""The markers of the people who were forgotten lately, for the destinations."""
KEY_OWNERS = {"forgotten": every_partition}
PERSON_PREFIX = "person:"
"""Starts the id of a person who is not named after a visitor. A marker follows it."""
_PERSON_ID = re.compile(f"(?:{PERSON_PREFIX}|guest:)(?P<marker>[0-9a-f]{{32}})")


class Erased(msgspec.Struct, frozen=True):
    """A forgotten registration, in hashes alone, so that its training examples can be found."""

    record: str
    texts: dict[str, str]
    """The `text_key` of each task's input that holds the person's own words."""
    format: int = 1


def markers_of(who: str) -> list[str]:
    """Return the markers that a visitor, a user's id, an address or a person's id may have."""
    person_id = _PERSON_ID.fullmatch(who)
    if person_id:
        return [person_id["marker"]]
    addresses = [text for text in spellings(who) if "@" in text]
    return list(dict.fromkeys(map(marker, [who, *addresses])))


def forget(who: str) -> list[Output]:
    """Return the messages that erase a person. The people stage finds their other identifiers."""
    markers = markers_of(who)
    return [
        *(output for hashed in markers for output in forget_marker(hashed)),
        *(Forget(hashed).to("people") for hashed in markers),
        Forget(who).to("profiles"),
    ]


def forget_marker(hashed: str, *, spares_others: bool = False) -> list[Output]:
    """Return the messages that erase and refuse the inputs that have a marker."""
    request = Forget(hashed, spares_others)
    return [request.to(stream, Route.EVERY_PARTITION) for stream in ("registrations", "page-views")]


def forget_browser(visitor: str) -> list[Output]:
    """Return the messages that erase a visitor of someone who is forgotten.

    Others may have registered on the same browser, so registrations with another address stay.
    """
    return [
        _broadcast(nameless(visitor), "registrations"),
        _broadcast(marker(visitor), "page-views"),
        Forget(visitor).to("profiles"),
    ]


def nameless(visitor: str) -> str:
    """Return the marker of a visitor's registrations that have no e-mail address."""
    return digest("nameless", visitor)


def mark(state: State, hashed: str, now: datetime) -> None:
    """Record that a marker is forgotten. A repeat keeps the first time."""
    state.put(f"forgotten/{hashed}", marked_at(state, hashed) or now)


def marked_at(state: State, hashed: str) -> datetime | None:
    """Return when a marker was forgotten, or None if it never was."""
    return state.get(f"forgotten/{hashed}", datetime)


def is_forgotten(state: State, markers: Iterable[str]) -> bool:
    """Return whether any of these markers is forgotten."""
    return any(marked_at(state, hashed) for hashed in markers)


def pass_on_if_overtaken(state: State, claim: Claim, markers: Iterable[str]) -> list[Output]:
    """Tell the people stage of a claim that was sent before one of its markers was forgotten.

    The claim may show more of that person. A later one proves nothing, since anyone could pair a
    forgotten address with someone else's id.
    """
    times = {hashed: marked_at(state, hashed) for hashed in markers}
    overtaken = [hashed for hashed, time in times.items() if time and claim.sent < time]
    if not overtaken:
        return []
    # The people stage lacks the markers of release 1. A visitor's marker may mean no more than
    # that their browser was erased, so it is passed on as that.
    visitor = claim.identity.visitor or ""
    requests = [nameless(visitor) if x == marker(visitor) else x for x in overtaken]
    return [*(Forget(hashed).to("people") for hashed in requests), claim.to("people")]


def _broadcast(hashed: str, stream: str) -> Output:
    return Forget(hashed).to(stream, Route.EVERY_PARTITION)
