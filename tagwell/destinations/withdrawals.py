"""Finds the waiting events of people who have since been forgotten, or have withdrawn consent."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Collection, Sequence
from datetime import datetime

import msgspec

from tagwell.destinations.positions import Offsets
from tagwell_core.hashing import digest
from tagwell_streams.events import Consent, Person, Purpose
from tagwell_streams.log import Log, Message
from tagwell_streams.stages.erasure import ERASED


class Withdrawals:
    """Follows the streams that say who must not be passed on. Each is read on first need."""

    def __init__(self, log: Log, require_opt_in: Collection[Purpose]) -> None:
        self._log = log
        self._require_opt_in = require_opt_in
        self._offsets: dict[str, Offsets] = defaultdict(dict)
        self._reading_people = asyncio.Lock()
        self._reading_erasures = asyncio.Lock()
        self._allows_marketing: dict[bytes | None, bool] = {}
        self._visitors: set[bytes | None] = set()
        self._erased_at: dict[bytes | None, datetime] = {}

    async def allowed(self, stream: str, messages: Sequence[Message]) -> list[Message]:
        """Return the messages that may be delivered now. A tombstone always may."""
        if stream == "events.audience":
            await self._read_people()
            is_allowed = self._is_reachable
        elif stream == "registrations.enriched":
            await self._read_erasures()
            is_allowed = self._is_not_erased
        else:
            return list(messages)
        return [message for message in messages if message.value is None or is_allowed(message)]

    def _is_reachable(self, message: Message) -> bool:
        if message.key in self._allows_marketing:
            return self._allows_marketing[message.key]
        # An anonymous visitor who has made no choice has only a profile.
        return message.key in self._visitors and Consent().allows("marketing", self._require_opt_in)

    def _is_not_erased(self, message: Message) -> bool:
        erased_at = self._erased_at.get(digest(message.key or b"").encode())
        # Someone else's registration may use the id again later.
        return erased_at is None or message.time > erased_at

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
                else:
                    consent = msgspec.json.decode(message.value, type=Person).consent
                    allows = consent.allows("marketing", self._require_opt_in)
                    self._allows_marketing[message.key] = allows

    async def _read_erasures(self) -> None:
        async with self._reading_erasures:
            async for message in self._read_new(ERASED):
                self._erased_at[message.key] = message.time

    async def _read_new(self, stream: str) -> AsyncIterator[Message]:
        ends = await self._log.end_offsets(stream)
        if ends != self._offsets[stream]:
            async for message in self._log.read(stream, start=self._offsets[stream]):
                yield message
            self._offsets[stream] = ends
