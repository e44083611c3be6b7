"""The drift stage: one for the whole fleet, so that all sites share one budget of false alarms."""

import asyncio
import math
from collections.abc import Sequence
from datetime import datetime, timedelta

import msgspec

from tagwell_streams import metrics
from tagwell_streams.events import Cause, DriftEvent, event_id
from tagwell_streams.log import Output
from tagwell_streams.messages import Internal, Observation, Observations, Series
from tagwell_streams.settings import DriftSettings
from tagwell_streams.stages.base import State
from tagwell_streams.stages.drift import checks
from tagwell_streams.stages.drift.history import SeriesHistory
from tagwell_streams.stages.drift.statistics import Bar
from tagwell_streams.topics import internal

STREAM = "events.drift"
DAY = timedelta(days=1)
MIN_LOOKS = 500
"""A week. It stands in for the true number until that is known."""
SMALL = timedelta(days=7)
"""A site that takes longer to fill a block also counts in the pool."""
POOL_EVERY = timedelta(hours=1)
"""For one site, so that no burst speaks for the whole pool."""
MIN_POOLED = 10
"""Sites. With fewer, one that comes or goes would look like a change of subject."""
SUMMARIES: dict[Cause, str] = {
    "broken_template": "Pages are suddenly short or all alike: a cookie wall or a broken template?",
    "new_subject": "The records are about other things than before.",
    "model_worse": "The model is corrected, or abstains, more often than before.",
}


class _Looks(msgspec.Struct):
    """How many blocks are judged in a day, as a count that fades."""

    count: float
    at: datetime


class Drift:
    input = internal("drift")
    batch_bytes = 32 * 1024

    def __init__(self, settings: DriftSettings) -> None:
        self._settings = settings

    async def process(
        self, messages: Sequence[Internal], state: State, now: datetime
    ) -> list[Output]:
        events: list[DriftEvent] = []
        for message in (x for x in messages if isinstance(x, Observations)):
            if message.number > (state.get(key := f"sender/{message.partition}", int) or 0):
                state.put(key, message.number)
                for series, seen in message.series:
                    events += self._observe(series, seen, state, now)
                    # Live records share this event loop.
                    await asyncio.sleep(0)
        for event in events:
            metrics.DRIFT.labels(event.task, event.cause).inc()
        return [event.to(STREAM, event.task) for event in events]

    def _observe(
        self, series: Series, seen: list[Observation], state: State, now: datetime
    ) -> list[DriftEvent]:
        history = SeriesHistory(state, series)
        ends, pooled = history.ends, seen if series.corrections else []
        is_small = not ends.closed_at or now - ends.closed_at > SMALL
        is_due = not ends.pooled_at or now - ends.pooled_at >= POOL_EVERY
        if not pooled and is_small and is_due:
            pooled, ends.pooled_at = seen[:1], now
        events = self._add(series, history, seen, state, now)
        if pooled:
            history = SeriesHistory(state, pool := msgspec.structs.replace(series, site=None))
            history.ends.sites.add(series.site or "")
            events += self._add(pool, history, pooled, state, now)
        return events

    def _add(
        self,
        series: Series,
        history: SeriesHistory,
        seen: list[Observation],
        state: State,
        now: datetime,
    ) -> list[DriftEvent]:
        events = []
        while seen:
            some, seen = seen[: history.room], seen[history.room :]
            if history.add(some, now):
                sites, history.ends.sites = history.ends.sites, set()
                if series.site is not None or series.corrections or len(sites) >= MIN_POOLED:
                    events += self._judge(series, history, some[-1].model, state, now)
        history.save()
        return events

    def _judge(
        self, series: Series, history: SeriesHistory, model: str, state: State, now: datetime
    ) -> list[DriftEvent]:
        bar, blocks, ends = self._bar(state, now), history.blocks(), history.ends
        since = blocks[ends.settled - ends.blocks :]
        if series.corrections:
            found = checks.check_corrections(since, bar)
        else:
            found = (
                checks.check_template(blocks, bar)
                or checks.check_promotion(since, model, bar)
                or checks.check_subjects(since, model, bar)
            )
        if found is None:
            return []
        if found.cause != "broken_template":
            # What has been reported is the new normal.
            ends.settled = ends.blocks
        # A model that got worse is one piece of news, at however many sites it shows.
        site = None if found.cause == "model_worse" else series.site
        key = f"alerted/{msgspec.json.encode((series.task, site, found.cause)).decode()}"
        last = state.get(key, datetime)
        if last and now - last < timedelta(hours=self._settings.quiet_hours):
            return []
        state.put(key, now)
        event = DriftEvent(
            id=event_id(STREAM, key, ends.blocks, now.isoformat()),
            at=now,
            task=series.task,
            site=series.site,
            model=model,
            cause=found.cause,
            summary=SUMMARIES[found.cause],
            records=found.records,
            signals=found.signals,
            examples=found.examples,
        )
        return [event]

    def _bar(self, state: State, now: datetime) -> Bar:
        """The week's budget, shared among all the tests that a week brings."""
        looks, settings = state.get("looks", _Looks) or _Looks(0, now), self._settings
        count = 1 + looks.count * math.exp(min(0, (looks.at - now) / DAY))
        state.put("looks", _Looks(count, now))
        chance = settings.false_alarms_a_week / max(MIN_LOOKS, 7 * count) / checks.TESTS
        return Bar(chance, settings.least_share, settings.least_distance)
