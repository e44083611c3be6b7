"""The profile stage: folds views and registrations into one profile for each visitor."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta

import msgspec

from tagwell_core.hashing import digest
from tagwell_streams.events import event_id
from tagwell_streams.intake.email_addresses import marker
from tagwell_streams.log import Output, Route
from tagwell_streams.messages import Forget, Internal, Registered, Visit, Wake
from tagwell_streams.settings import AudienceSettings
from tagwell_streams.stages import erasure, timers
from tagwell_streams.stages.base import MAX_BATCH_BYTES, State
from tagwell_streams.stages.partitioning import StateLayout
from tagwell_streams.stages.profiles.visitor import Visitor
from tagwell_streams.stages.timers import Timers
from tagwell_streams.topics import internal

OUTPUT = "profiles"
IDLE_CHECK_INTERVAL = timedelta(days=7)


class ProfileStage:
    """Keeps each visitor's reads and registrations, and publishes their profile when it changes."""

    input = internal("profiles")
    batch_bytes = 256 * 1024

    def __init__(self, settings: AudienceSettings) -> None:
        self._settings = settings

    async def process(
        self, messages: Sequence[Internal], state: State, now: datetime
    ) -> list[Output]:
        by_visitor: dict[str, list[Internal]] = defaultdict(list)
        for message in messages:
            if not isinstance(message, Wake):
                by_visitor[message.key].append(message)
        outputs: list[Output] = []
        # Timers outlast a visitor, so they hold only the hash.
        idle_checks = Timers(state, "idle")
        to_check = []
        for key, visitor_messages in by_visitor.items():
            hashed = marker(key)
            stored = _load(state, hashed)
            if Forget in map(type, visitor_messages):
                erasure.mark(state, hashed, now)
                if stored:
                    outputs.append(_remove(key, state))
            elif state.written_bytes > MAX_BATCH_BYTES:
                # A profile does not depend on the order of its messages, so these can wait.
                for message in visitor_messages:
                    outputs.append(message.to("profiles", Route.SAME_PARTITION))
            elif stored or not erasure.marked_at(state, hashed):
                visitor = stored[1] if stored else Visitor(now)
                outputs += self._update(key, visitor, visitor_messages, now)
                state.put(f"visitor/{hashed}", (key, visitor))
                if not stored:
                    to_check.append(hashed)
        for hashed in idle_checks.take_due(now):
            stored = _load(state, hashed)
            if stored is None:
                continue
            key, visitor = stored
            if now - visitor.heard > timedelta(days=self._settings.kept_days):
                outputs.append(_remove(key, state))
            else:
                to_check.append(hashed)
        idle_checks.add(now + IDLE_CHECK_INTERVAL, to_check)
        return outputs

    def _update(
        self, key: str, visitor: Visitor, messages: Sequence[Internal], now: datetime
    ) -> list[Output]:
        """Apply a visitor's messages, and return their profile's event if it changed."""
        visitor.heard = now
        visits = [message for message in messages if isinstance(message, Visit)]
        visitor.crawler |= any(visit.crawler for visit in visits)
        visitor.add_reads([visit.read for visit in visits])
        if visitor.crawler:
            visitor.reads = visitor.reads[-1:]
        for message in messages:
            if isinstance(message, Registered):
                visitor.add_form(message.registration, message.form)
        profile = visitor.profile(key, self._settings.half_life_days)
        content = digest(msgspec.json.encode(profile)) if profile else ""
        if content == visitor.published:
            return []
        visitor.rev += 1
        visitor.published = content
        if profile is None:
            return [Output(OUTPUT, key.encode(), None)]
        # `rev` starts again if an idle visitor comes back.
        identity = event_id(OUTPUT, key, visitor.rev, content)
        return [msgspec.structs.replace(profile, id=identity, rev=visitor.rev).to(OUTPUT, key)]


def _load(state: State, hashed: str) -> tuple[str, Visitor] | None:
    """Return the id of the visitor with this marker, and what is kept of them."""
    return state.get(f"visitor/{hashed}", tuple[str, Visitor])


def _remove(key: str, state: State) -> Output:
    """Delete a visitor, and return the tombstone of their profile."""
    state.delete(f"visitor/{marker(key)}")
    return Output(OUTPUT, key.encode(), None)


def _visitor_id(_rest: str, value: bytes) -> str:
    visitor, _ = msgspec.json.decode(value, type=tuple[str, msgspec.Raw])
    return visitor


STATE_LAYOUT = StateLayout({"visitor": _visitor_id, **erasure.KEY_OWNERS, **timers.KEY_OWNERS})
