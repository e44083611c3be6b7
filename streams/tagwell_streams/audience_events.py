"""The events of `events.audience`. Their JSON Schema is made from these classes."""

from datetime import datetime, timedelta
from typing import Literal

import msgspec

from tagwell_streams.events import Account, Event

STREAM = "events.audience"
AudienceEventType = Literal["segment.entered", "segment.left", "segment.id_changed", "next_page"]
LIVE_WINDOW = timedelta(days=3)
"""A read, a registration or a page that is older than this when it arrives is a backfill."""


class NextPage(msgspec.Struct, frozen=True):
    url: str
    title: str | None


class AudienceEvent(Event, frozen=True, tag="audience.event/1"):
    """A person's place in a saved `segment` changed, or a new `page` is like what they have read.

    `formerly` has the ids under which they were in the segment before.
    """

    at: datetime
    type: AudienceEventType
    person: str
    visitor: str | None
    user_id: str | None
    registrations: tuple[str, ...]
    account: Account | None
    segment: str | None
    page: NextPage | None
    formerly: tuple[str, ...] = ()
