"""Finds the waiting events of people who have since been forgotten, or have withdrawn consent."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Collection, Sequence
from datetime import datetime

import msgspec

from tagwell.destinations.positions import Offsets
from tagwell_core.hashing import digest
from tagwell_streams.events import Change, Consent, Person, Purpose
from tagwell_streams.log import Log, Message
from tagwell_streams.stages.erasure import ERASED, FORGOTTEN, markers_of

STREAMS_OF_PEOPLE = ("page-views.enriched", "interactions.enriched", "profiles", "people")
"""Each of these is keyed by a visitor's or a person's id."""


class _TagChange(msgspec.Struct):
    stream: str
    change: Change


class Withdrawals:
    """Follows the streams that say who must not be passed on. Each is read on first need."""

    def __init__(self, log: Log, require_opt_in: Collection[Purpose]) -> None:
        self._log = log
        self._require_opt_in = require_opt_in
        self._offsets: dict[str, Offsets] = defaultdict(dict)
        self._reading_people = asyncio.Lock()
        self._reading_erasures = asyncio.Lock()
        self._allows_marketing: dict[bytes | None, bool] = {}
        self._person_of: dict[bytes | None, bytes | None] = {}
        self._visitors: set[bytes | None] = set()
        self._erased_at: dict[bytes | None, datetime] = {}
        self._forgotten: set[bytes | None] = set()

    async def allowed(self, stream: str, messages: Sequence[Message]) -> list[Message]:
        """Return the messages that may be delivered now. A tombstone always may."""
        checks = {
            **dict.fromkeys(STREAMS_OF_PEOPLE, self._is_not_forgotten),
            "events.audience": self._is_reachable,
            "registrations.enriched": self._is_not_erased,
            "events.topics": self._is_no_erased_tag,
            "events.entities": self._is_no_erased_tag,
        }
        if stream not in checks:
            return list(messages)
        await (self._read_people() if stream == "events.audience" else self._read_erasures())
        return [message for message in messages if message.value is None or checks[stream](message)]

    def _is_reachable(self, message: Message) -> bool:
        # A visitor may have joined a person since their event was published.
        for person in (message.key, self._person_of.get(message.key)):
            if person in self._allows_marketing:
                return self._allows_marketing[person]
        # An anonymous visitor who has made no choice has only a profile.
        return message.key in self._visitors and Consent().allows("marketing", self._require_opt_in)

    def _is_not_forgotten(self, message: Message) -> bool:
        if not self._forgotten:
            return True
        markers = markers_of((message.key or b"").decode())
        return self._forgotten.isdisjoint(hashed.encode() for hashed in markers)

    def _is_not_erased(self, message: Message) -> bool:
        erased_at = self._erased_at.get(digest(message.key or b"").encode())
        # Someone else's registration may use the id again later.
        return erased_at is None or message.time > erased_at

    def _is_no_erased_tag(self, message: Message) -> bool:
        """Return False only for a tag that an erased registration had gained."""
        if self._is_not_erased(message):
            return True
        event = msgspec.json.decode(message.value or b"", type=_TagChange)
        return event.stream != "registrations" or event.change == "lost"

    async def _read_people(self) -> None:
        async with self._reading_people:
            async for message in self._read_new("profiles"):
                if message.value is None:
                    self._visitors.discard(message.key)
                else:
                    self._visitors.add(message.key)
            async for message in self._read_new("people"):
                if message.value is None:
                    self._allows_marketing.pop(message.key, None)
                    continue
                person = msgspec.json.decode(message.value, type=Person)
                allows = person.consent.allows("marketing", self._require_opt_in)
                self._allows_marketing[message.key] = allows
                self._person_of |= {visitor.encode(): message.key for visitor in person.visitors}

    async def _read_erasures(self) -> None:
        async with self._reading_erasures:
            async for message in self._read_new(ERASED):
                self._erased_at[message.key] = message.time
            self._forgotten.update([message.key async for message in self._read_new(FORGOTTEN)])

    async def _read_new(self, stream: str) -> AsyncIterator[Message]:
        ends = await self._log.end_offsets(stream)
        if ends != self._offsets[stream]:
            async for message in self._log.read(stream, start=self._offsets[stream]):
                yield message
            self._offsets[stream] = ends
