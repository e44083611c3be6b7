"""The profile stage: folds views and registrations into one profile for each visitor."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta

import msgspec

from tagwell_core.hashing import digest
from tagwell_streams.events import event_id
from tagwell_streams.intake.contacts import marker
from tagwell_streams.log import Output, Route
from tagwell_streams.messages import Forget, Internal, Registered, Visit, Wake
from tagwell_streams.settings import AudienceSettings
from tagwell_streams.stages import erasure
from tagwell_streams.stages.base import MAX_BATCH_BYTES, State
from tagwell_streams.stages.profiles.visitor import Visitor
from tagwell_streams.stages.timers import Timers
from tagwell_streams.topics import internal

OUTPUT = "profiles"
CHECK_EVERY = timedelta(days=7)


class Profiles:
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
        timers, waiting = Timers(state, "idle"), []
        for key, own in by_visitor.items():
            hashed = marker(key)
            stored = state.get(f"visitor/{hashed}", tuple[str, Visitor])
            if Forget in map(type, own):
                erasure.mark(state, hashed, now)
                outputs += [_remove(key, state)] if stored else []
            elif state.written_bytes > MAX_BATCH_BYTES:
                # A profile does not depend on the order of its messages, so these can wait.
                outputs += [message.to("profiles", Route.SAME_PARTITION) for message in own]
            elif stored or not erasure.marked_at(state, hashed):
                visitor = stored[1] if stored else Visitor(now)
                outputs += self._learn(key, visitor, own, now)
                state.put(f"visitor/{hashed}", (key, visitor))
                waiting += [] if stored else [hashed]
        for hashed in timers.take_due(now):
            if stored := state.get(f"visitor/{hashed}", tuple[str, Visitor]):
                if now - stored[1].heard > timedelta(days=self._settings.kept_days):
                    outputs.append(_remove(stored[0], state))
                else:
                    waiting.append(hashed)
        timers.add(now + CHECK_EVERY, waiting)
        return outputs

    def _learn(
        self, key: str, visitor: Visitor, messages: Sequence[Internal], now: datetime
    ) -> list[Output]:
        visitor.heard = now
        visits = [message for message in messages if isinstance(message, Visit)]
        visitor.crawler |= any(visit.crawler for visit in visits)
        visitor.read([visit.read for visit in visits])
        if visitor.crawler:
            visitor.reads = visitor.reads[-1:]
        for message in messages:
            if isinstance(message, Registered):
                visitor.register(message.registration, message.form)
        profile = visitor.profile(key, self._settings.half_life_days)
        content = digest(msgspec.json.encode(profile)) if profile else ""
        if content == visitor.published:
            return []
        visitor.rev, visitor.published = visitor.rev + 1, content
        if profile is None:
            return [Output(OUTPUT, key.encode(), None)]
        # `rev` starts again if an idle visitor comes back.
        identity = event_id(OUTPUT, key, visitor.rev, content)
        return [msgspec.structs.replace(profile, id=identity, rev=visitor.rev).to(OUTPUT, key)]


def _remove(key: str, state: State) -> Output:
    state.delete(f"visitor/{marker(key)}")
    return Output(OUTPUT, key.encode(), None)
