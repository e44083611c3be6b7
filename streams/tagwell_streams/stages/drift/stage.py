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
from tagwell_streams.stages import erasure
from tagwell_streams.stages.base import State
from tagwell_streams.stages.drift import causes
from tagwell_streams.stages.drift.history import SeriesHistory, remove_observations
from tagwell_streams.stages.drift.significance_tests import Thresholds
from tagwell_streams.stages.partitioning import StateLayout, every_partition
from tagwell_streams.topics import internal

STREAM = "events.drift"
DAY = timedelta(days=1)
MIN_CHECKS_PER_WEEK = 500
"""This stands in for the true number of checks in a week until that is known."""
SMALL_SITE_FILL_TIME = timedelta(days=7)
"""A site that takes longer to fill a block also counts in the pool."""
POOL_INTERVAL = timedelta(hours=1)
"""How often one site adds to the pool, so that no burst speaks for all of it."""
MIN_POOLED_SITES = 10
"""With fewer sites, one that comes or goes would look like a change of subject."""
SUMMARIES: dict[Cause, str] = {
    "broken_template": "Pages are suddenly short or all alike: a cookie wall or a broken template?",
    "new_subject": "The records are about other things than before.",
    "model_worse": "The model is corrected, or abstains, more often than before.",
}
STATE_LAYOUT = StateLayout(
    dict.fromkeys(["sender", "series", "alerted", "looks"], every_partition) | erasure.KEY_OWNERS
)


class _CheckRate(msgspec.Struct):
    """How many blocks are checked in a day, as an exponentially decaying count."""

    count: float
    at: datetime


class DriftStage:
    """Collects the observations of each task and site, and publishes an event when they change."""

    input = internal("drift")
    batch_bytes = 32 * 1024

    def __init__(self, settings: DriftSettings) -> None:
        self._settings = settings

    async def process(
        self, messages: Sequence[Internal], state: State, now: datetime
    ) -> list[Output]:
        events: list[DriftEvent] = []
        forgotten: set[str] = set()
        for message in messages:
            if not isinstance(message, Observations):
                continue
            key = f"sender/{message.partition}"
            if message.number > (state.get(key, int) or 0):
                state.put(key, message.number)
                for series, observations in message.series:
                    events += self._observe(series, observations, state, now)
                    # Live records share this event loop.
                    await asyncio.sleep(0)
                forgotten.update(message.forgotten)
        if forgotten:
            erasure.mark(state, "observations", now)
            await remove_observations(state, forgotten)
        for event in events:
            metrics.DRIFT.labels(event.task, event.cause).inc()
        return [event.to(STREAM, event.task) for event in events]

    def _observe(
        self, series: Series, observations: list[Observation], state: State, now: datetime
    ) -> list[DriftEvent]:
        """Add observations to their site's series, and some of them to the pool of all sites."""
        history = SeriesHistory(state, series)
        head = history.head
        pooled = observations if series.corrections else []
        is_small = not head.closed_at or now - head.closed_at > SMALL_SITE_FILL_TIME
        is_due = not head.pooled_at or now - head.pooled_at >= POOL_INTERVAL
        if not pooled and is_small and is_due:
            pooled = observations[:1]
            head.pooled_at = now
        events = self._add(series, history, observations, state, now)
        if pooled:
            pool = msgspec.structs.replace(series, site=None)
            history = SeriesHistory(state, pool)
            history.head.sites.add(series.site or "")
            events += self._add(pool, history, pooled, state, now)
        return events

    def _add(
        self,
        series: Series,
        history: SeriesHistory,
        observations: list[Observation],
        state: State,
        now: datetime,
    ) -> list[DriftEvent]:
        """Add observations to one series, and check it each time that a block fills."""
        events = []
        while observations:
            piece = observations[: history.free_slots]
            observations = observations[history.free_slots :]
            if history.add(piece, now):
                sites = history.head.sites
                history.head.sites = set()
                if series.site is not None or series.corrections or len(sites) >= MIN_POOLED_SITES:
                    events += self._check(series, history, piece[-1].model, state, now)
        history.save()
        return events

    def _check(
        self, series: Series, history: SeriesHistory, model: str, state: State, now: datetime
    ) -> list[DriftEvent]:
        """Run the checks on a series, and return an event unless one was published lately."""
        thresholds = self._thresholds(state, now)
        blocks = history.blocks()
        head = history.head
        unreported = blocks[head.settled - head.blocks :]
        if series.corrections:
            finding = causes.check_corrections(unreported, thresholds)
        else:
            finding = (
                causes.check_template(blocks, thresholds)
                or causes.check_promotion(unreported, model, thresholds)
                or causes.check_subjects(unreported, model, thresholds)
            )
        if finding is None:
            return []
        if finding.cause != "broken_template":
            # What has been reported is the new normal.
            head.settled = head.blocks
        # A model that got worse gives one event, at however many sites it shows.
        site = None if finding.cause == "model_worse" else series.site
        key = f"alerted/{msgspec.json.encode((series.task, site, finding.cause)).decode()}"
        last = state.get(key, datetime)
        if last and now - last < timedelta(hours=self._settings.quiet_hours):
            return []
        state.put(key, now)
        event = DriftEvent(
            id=event_id(STREAM, key, head.blocks, now.isoformat()),
            at=now,
            task=series.task,
            site=series.site,
            model=model,
            cause=finding.cause,
            summary=SUMMARIES[finding.cause],
            records=finding.records,
            signals=finding.signals,
            examples=finding.examples,
        )
        return [event]

    def _thresholds(self, state: State, now: datetime) -> Thresholds:
        """Count one check, and share the week's budget of false alarms among all its tests."""
        settings = self._settings
        rate = state.get("looks", _CheckRate) or _CheckRate(0, now)
        count = 1 + rate.count * math.exp(min(0, (rate.at - now) / DAY))
        state.put("looks", _CheckRate(count, now))
        max_p_value = (
            settings.false_alarms_a_week / max(MIN_CHECKS_PER_WEEK, 7 * count) / causes.TESTS
        )
        return Thresholds(max_p_value, settings.least_share, settings.least_distance)
