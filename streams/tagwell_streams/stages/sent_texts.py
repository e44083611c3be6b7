"""Tracks who sent each text that has no URL, since it may be personal, as a meeting's notes are.

Such a text is kept as a page. The page is deleted when the last of its senders is forgotten.
"""

from datetime import datetime

from tagwell_streams.intake.email_addresses import marker
from tagwell_streams.intake.urls import TEXT_SCHEME
from tagwell_streams.log import Origin, Output
from tagwell_streams.messages import Order, Update
from tagwell_streams.stages.base import State
from tagwell_streams.stages.partitioning import KeyOwner, by_record

KEY_OWNERS: dict[str, KeyOwner] = {
    "text": lambda rest, _value: rest.partition("/")[2],
    "senders": by_record,
}
"""`text/MARKER/PAGE` says that a visitor sent a text, and `senders/PAGE` counts those who did."""


def note_sender(state: State, page: str, visitor: str) -> None:
    """Record that a visitor's interaction gave this page, if it is such a text."""
    key = f"text/{marker(visitor)}/{page}"
    if page.startswith(TEXT_SCHEME) and not state.get(key, bool):
        state.put(key, True)
        state.put(f"senders/{page}", _count_senders(state, page) + 1)


def forget_sender(state: State, hashed: str, now: datetime) -> list[Output]:
    """Drop a visitor from the index, and return the deletes of the texts that were theirs alone."""
    prefix = f"text/{hashed}/"
    outputs = []
    for key in state.keys(prefix):
        page = key.removeprefix(prefix)
        state.delete(key)
        state.put(f"senders/{page}", _count_senders(state, page) - 1)
        outputs += drop_if_unsent(state, page, now)
    return outputs


def drop_if_unsent(state: State, page: str, now: datetime) -> list[Output]:
    """Return the delete of a page if it is a text that nobody but forgotten people sent."""
    if not page.startswith(TEXT_SCHEME) or _count_senders(state, page):
        return []
    state.delete(f"senders/{page}")
    order = Order(now, Origin("forget", 0, 0), now)
    return [Update(page, order, None, undated=True).to("pages")]


def _count_senders(state: State, page: str) -> int:
    return state.get(f"senders/{page}", int) or 0
