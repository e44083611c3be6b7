"""The events of `events.audience`. Their JSON Schema is made from these classes."""

from datetime import datetime
from typing import Literal

import msgspec

from tagwell_streams.events import Account, Event

STREAM = "events.audience"
AudienceEventType = Literal["segment.entered", "segment.left", "next_page"]


class NextPage(msgspec.Struct, frozen=True):
    url: str
    title: str | None


class AudienceEvent(Event, frozen=True, tag="audience.event/1"):
    """A person entered or left a saved `segment`, or a new `page` is like what they have read."""

    at: datetime
    type: AudienceEventType
    person: str
    visitor: str | None
    user_id: str | None
    registrations: tuple[str, ...]
    account: Account | None
    segment: str | None
    page: NextPage | None
