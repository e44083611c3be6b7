"""The page-view join: each view leaves once, with its page's tags."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from tagwell_core.text import digest
from tagwell_streams import metrics
from tagwell_streams.events import ViewedPage, ViewEnriched, event_id
from tagwell_streams.intake.contacts import marker
from tagwell_streams.log import Output
from tagwell_streams.messages import Forget, Internal, PageChange, View
from tagwell_streams.stages import erasure
from tagwell_streams.stages.base import State
from tagwell_streams.stages.profiles.visits import visit_of
from tagwell_streams.stages.timers import Timers
from tagwell_streams.topics import internal

OUTPUT = "page-views.enriched"
REPEAT_WINDOW = timedelta(hours=24)


class ViewJoin:
    input = internal("page-views")
    batch_bytes = 512 * 1024

    def __init__(self, page_wait_seconds: float) -> None:
        self._wait = timedelta(seconds=page_wait_seconds)

    async def process(
        self, messages: Sequence[Internal], state: State, now: datetime
    ) -> list[Output]:
        outputs: list[Output] = []
        seen: list[str] = []
        parked: list[str] = []
        for message in messages:
            if isinstance(message, PageChange):
                outputs += _learn(message, state)
            elif isinstance(message, Forget):
                erasure.mark(state, message.key, now)
            elif isinstance(message, View):
                mark = f"seen/{digest(message.identity)}"
                if state.get(mark, bool):
                    metrics.IGNORED.labels("page-views", "repeat").inc()
                    continue
                state.put(mark, True)
                seen.append(mark)
                if known := state.get(f"page/{message.key}", PageChange):
                    outputs += _leave(message, known.page, state)
                else:
                    parked.append(_parking(message.key) + digest(message.identity))
                    state.put(parked[-1], message)

        repeats, waits = Timers(state, "seen"), Timers(state, "parked")
        repeats.add(now + REPEAT_WINDOW, seen)
        waits.add(now + self._wait, parked)
        for mark in repeats.take_due(now):
            state.delete(mark)
        return outputs + _release(waits.take_due(now), None, state)


def join(view: View, page: ViewedPage | None) -> Output:
    event = ViewEnriched(
        id=event_id(OUTPUT, view.identity, 1),
        key=view.identity,
        rev=1,
        at=view.at,
        inferred=False,
        record=view.record,
        page=page,
    )
    return event.to(OUTPUT, view.record["visitor"])


def _leave(view: View, page: ViewedPage | None, state: State) -> list[Output]:
    if erasure.marked_at(state, marker(view.record["visitor"])):
        metrics.IGNORED.labels("page-views", "forgotten").inc()
        return []
    return [join(view, page), visit_of(view, page).to("profiles")]


def _learn(change: PageChange, state: State) -> list[Output]:
    known = state.get(f"page/{change.key}", PageChange)
    if known and known.rev >= change.rev:
        return []
    state.put(f"page/{change.key}", change)
    return [] if known else _release(state.keys(_parking(change.key)), change.page, state)


def _release(keys: list[str], page: ViewedPage | None, state: State) -> list[Output]:
    views = {key: view for key in keys if (view := state.get(key, View))}
    for key in views:
        state.delete(key)
    ordered = sorted(views.values(), key=lambda view: view.at)
    return [output for view in ordered for output in _leave(view, page, state)]


def _parking(url: str) -> str:
    return f"parked/{digest(url)}/"
