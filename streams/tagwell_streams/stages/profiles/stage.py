"""The profile stage: folds reads and registrations into one profile for each visitor."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta

import msgspec
from more_itertools import partition

from tagwell_core.hashing import digest
from tagwell_streams.choices import refusals
from tagwell_streams.events import ReadPage, event_id
from tagwell_streams.intake.email_addresses import marker
from tagwell_streams.log import Output, Route
from tagwell_streams.messages import (
    Claim,
    DropReads,
    FindVisitor,
    Forget,
    Identity,
    Internal,
    PersonChoices,
    Read,
    Registered,
    Visit,
    Wake,
)
from tagwell_streams.settings import AudienceSettings
from tagwell_streams.stages import erasure, timers
from tagwell_streams.stages.base import MAX_BATCH_BYTES, State
from tagwell_streams.stages.partitioning import StateLayout
from tagwell_streams.stages.profiles.claim_filter import claims_to_send
from tagwell_streams.stages.profiles.visitor import MAX_READS, Visitor
from tagwell_streams.stages.timers import Timers
from tagwell_streams.topics import internal

OUTPUT = "profiles"
ANONYMOUS_READS = internal("anonymous-reads")
IDLE_CHECK_INTERVAL = timedelta(days=7)
OPT_IN_WAIT = timedelta(minutes=1)
"""How long a read that is not allowed waits for an opt-in that it may have overtaken."""


class ProfileStage:
    """Keeps each visitor's reads and registrations, and publishes their profile when it changes."""

    input = internal("profiles")
    batch_bytes = 256 * 1024

    def __init__(self, settings: AudienceSettings) -> None:
        self._settings = settings

    async def process(
        self, messages: Sequence[Internal], state: State, now: datetime
    ) -> list[Output]:
        batch = _ProfileBatch(self._settings, state, now)
        by_visitor: dict[str, list[Internal]] = defaultdict(list)
        for message in messages:
            if isinstance(message, FindVisitor):
                batch.find_visitor(message)
            elif not isinstance(message, Wake):
                by_visitor[message.key].append(message)
        for key, visitor_messages in by_visitor.items():
            batch.apply(key, visitor_messages)
        return batch.close()


class _ProfileBatch:
    """Handles the messages of one partition's batch."""

    def __init__(self, settings: AudienceSettings, state: State, now: datetime) -> None:
        self._settings = settings
        self._state = state
        self._now = now
        self._outputs: list[Output] = []
        # Timers outlast a visitor, so they hold only the hash.
        self._to_check: list[str] = []
        self._holding: list[str] = []

    def find_visitor(self, request: FindVisitor) -> None:
        """Tell the people stage if release 1 kept a profile under a user id."""
        stored = self._load(request.key)
        if stored and not stored[1].knows_users:
            identity = Identity(stored[0], request.key, public=request.public)
            sent = request.sent or request.at
            claim = Claim(identity.key, identity, request.at, sent, linked=True)
            self._outputs.append(claim.to("people"))

    def apply(self, key: str, messages: Sequence[Internal]) -> None:
        """Apply all of one visitor's messages."""
        hashed = marker(key)
        stored = self._load(hashed)
        if Forget in map(type, messages):
            erasure.mark(self._state, hashed, self._now)
            if stored:
                self._remove(*stored)
            self._pass_on_overtaken(hashed, messages)
        elif self._state.written_bytes > MAX_BATCH_BYTES:
            # A profile does not depend on the order of its messages, so these can wait.
            self._outputs += [each.to("profiles", Route.SAME_PARTITION) for each in messages]
        elif stored or not erasure.marked_at(self._state, hashed):
            visitor = stored[1] if stored else Visitor(self._now, knows_users=True)
            visitor.heard = self._now
            was_holding = bool(visitor.held)
            self._update(visitor, messages)
            self._publish(key, visitor)
            self._state.put(f"visitor/{hashed}", (key, visitor))
            if not stored:
                self._to_check.append(hashed)
            if visitor.held and not was_holding:
                self._holding.append(hashed)
        else:
            self._pass_on_overtaken(hashed, messages)

    def close(self) -> list[Output]:
        """Run the timers, and return the batch's outputs."""
        holds = Timers(self._state, "held")
        for hashed in holds.take_due(self._now):
            stored = self._load(hashed)
            if stored and stored[1].held:
                self._count_anonymously(stored[1], stored[1].held)
                stored[1].held = []
                self._state.put(f"visitor/{hashed}", stored)
        holds.add(self._now + OPT_IN_WAIT, self._holding)

        idle_checks = Timers(self._state, "idle")
        for hashed in idle_checks.take_due(self._now):
            stored = self._load(hashed)
            if stored:
                self._check_idle(hashed, *stored)
        idle_checks.add(self._now + IDLE_CHECK_INTERVAL, self._to_check)
        return self._outputs

    def _update(self, visitor: Visitor, messages: Sequence[Internal]) -> None:
        """Merge messages into a visitor, and tell the people stage what is new to it."""
        reads = []
        claims = []
        dropped = []
        consent = visitor.consent
        for message in messages:
            if isinstance(message, Visit):
                visitor.crawler |= message.crawler
                if message.read:
                    reads.append(message.read)
                if message.claim:
                    claims.append(message.claim)
                    if message.claim.choices:
                        consent.add(message.claim.choices)
            elif isinstance(message, Registered):
                is_latest = visitor.add_form(message.registration, message.form)
                if message.choices or (is_latest and not message.form.withdrawn):
                    consent.replace_refusals(message.registration, message.choices)
            elif isinstance(message, PersonChoices):
                consent.person = message.analytics
                consent.contested = message.contested
                visitor.guests = message.guests
            elif isinstance(message, DropReads):
                dropped.append(message.reader)
        if claims or visitor.claims:
            outgoing = claims_to_send(visitor.claims, claims, contested=consent.contested)
            self._outputs += [claim.to("people") for claim in outgoing]
        if dropped:
            visitor.drop_readers(dropped)
        self._add_reads(visitor, reads, dropped)

    def _add_reads(self, visitor: Visitor, reads: Sequence[Read], dropped: Sequence[str]) -> None:
        """Keep the reads that consent allows. The others count for their page alone.

        `dropped` has this batch's dropped readers, who may be more than a visitor remembers.
        """
        reads = [*visitor.reads, *visitor.held, *reads]
        if visitor.guests or visitor.dropped_readers:
            unwanted, wanted = partition(
                lambda read: visitor.may_keep(read) and read.reader not in dropped, reads
            )
            self._count_anonymously(visitor, list(unwanted))
            reads = list(wanted)
        allowed, undecided, refused = visitor.consent.sort_reads(
            reads, self._settings.require_opt_in
        )
        visitor.reads = []
        visitor.add_reads(allowed)
        if visitor.crawler:
            visitor.reads = visitor.reads[-1:]
        visitor.held = undecided[-MAX_READS:]
        if refused or undecided:
            self._count_anonymously(visitor, [*refused, *undecided[:-MAX_READS]])

    def _count_anonymously(self, visitor: Visitor, reads: Sequence[Read]) -> None:
        """Publish each page that was read, with its day but not its reader."""
        if visitor.crawler:
            return
        for read in {(x.at.date(), x.url, x.type): x for x in reads}.values():
            day = read.at.replace(hour=0, minute=0, second=0, microsecond=0)
            value = msgspec.json.encode(ReadPage(read.url, day, read.topics, read.type))
            self._outputs.append(Output(ANONYMOUS_READS, read.url.encode(), value))

    def _publish(self, key: str, visitor: Visitor) -> None:
        """Publish the profiles of a visitor and of its guests."""
        is_allowed = visitor.consent.allows_analytics(self._settings.require_opt_in)
        own = visitor.without_guests() if is_allowed else None
        visitor.published = self._publish_part(key, visitor, own, visitor.published)
        if visitor.guests or visitor.guests_published:
            parts = visitor.guest_parts() if is_allowed else {}
            before = visitor.guests_published
            after = {
                guest: self._publish_part(guest, visitor, parts.get(guest), before.get(guest, ""))
                for guest in sorted({*parts, *before})
            }
            visitor.guests_published = {guest: x for guest, x in after.items() if x}

    def _publish_part(self, key: str, visitor: Visitor, part: Visitor | None, before: str) -> str:
        """Publish a profile, or its tombstone, if its digest is new. Returns the digest."""
        settings = self._settings
        profile = part.profile(key, settings.half_life_days, settings.weight) if part else None
        content = digest(msgspec.json.encode(profile)) if profile else ""
        if content == before:
            return content
        visitor.rev += 1
        if profile is None:
            self._outputs.append(Output(OUTPUT, key.encode(), None))
            return content
        # `rev` starts again if an idle visitor comes back.
        identity = event_id(OUTPUT, key, visitor.rev, content)
        event = msgspec.structs.replace(profile, id=identity, rev=visitor.rev)
        self._outputs.append(event.to(OUTPUT, key))
        return content

    def _check_idle(self, hashed: str, key: str, visitor: Visitor) -> None:
        """Remove a visitor who has been away too long. A refusal must outlast them."""
        if self._now - visitor.heard <= timedelta(days=self._settings.kept_days):
            self._to_check.append(hashed)
            return
        self._remove(key, visitor)
        consent = visitor.consent
        if consent.person or consent.contested or refusals(consent.choices) or visitor.guests:
            kept = Visitor(self._now, consent=consent, knows_users=True, guests=visitor.guests)
            self._state.put(f"visitor/{hashed}", (key, kept))
            self._to_check.append(hashed)

    def _pass_on_overtaken(self, hashed: str, messages: Sequence[Internal]) -> None:
        """Tell the people stage whose a forgotten visitor was, if the request overtook that."""
        for message in messages:
            if isinstance(message, Visit) and message.claim:
                self._outputs += erasure.pass_on_if_overtaken(self._state, message.claim, [hashed])

    def _load(self, hashed: str) -> tuple[str, Visitor] | None:
        """Return the id of the visitor with this marker, and what is kept of them."""
        return self._state.get(f"visitor/{hashed}", tuple[str, Visitor])

    def _remove(self, key: str, visitor: Visitor) -> None:
        """Delete a visitor, with their profile and those of their guests."""
        self._state.delete(f"visitor/{marker(key)}")
        if visitor.published:
            self._outputs.append(Output(OUTPUT, key.encode(), None))
        self._outputs += [
            Output(OUTPUT, guest.encode(), None) for guest in visitor.guests_published
        ]


def _visitor_id(_rest: str, value: bytes) -> str:
    visitor, _ = msgspec.json.decode(value, type=tuple[str, msgspec.Raw])
    return visitor


STATE_LAYOUT = StateLayout({"visitor": _visitor_id, **erasure.KEY_OWNERS, **timers.KEY_OWNERS})
