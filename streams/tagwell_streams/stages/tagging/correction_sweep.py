"""A walk over one partition's records that refreshes those whose tags are out of date.

Refreshes go through the stage's own input, so they can't race an update. The next step is queued
behind them, so a sweep never has more than one step's worth ahead of live traffic.
"""

from collections.abc import Mapping

import msgspec

from tagwell_models.taxonomy.tree import Taxonomy
from tagwell_streams.log import Output, Route
from tagwell_streams.messages import Refresh, SweepStep
from tagwell_streams.stages.base import State
from tagwell_streams.stages.tagging.corrections import corrected_tags
from tagwell_streams.stages.tagging.records import HEADS, load_head

KEY = "sweep"
RECORDS_PER_STEP = 200


class _Sweep(msgspec.Struct):
    step: int = 0
    running: bool = False
    cursor: str | None = None
    again: bool = False
    """Asked for once more, when the cursor had already passed some records."""


def start_sweep(stream: str, state: State) -> list[Output]:
    sweep = state.get(KEY, _Sweep) or _Sweep()
    if not sweep.running:
        return _queue_step(stream, state, _Sweep(sweep.step, running=True))
    sweep.again = sweep.cursor is not None
    state.put(KEY, sweep)
    return []


def continue_sweep(
    stream: str, state: State, step: SweepStep, taxonomies: Mapping[str, Taxonomy]
) -> list[Output]:
    sweep = state.get(KEY, _Sweep)
    if sweep is None or not sweep.running or step.number != sweep.step:
        return []
    batch = state.keys(HEADS, after=sweep.cursor, limit=RECORDS_PER_STEP)
    heads = {key: load_head(state, key) for key in (k.removeprefix(HEADS) for k in batch)}
    refreshes = [
        Refresh(key).to(stream, Route.SAME_PARTITION)
        for key, head in heads.items()
        if corrected_tags(head, state, taxonomies) != head.tags
    ]
    if len(batch) == RECORDS_PER_STEP:
        sweep.cursor = batch[-1]
    else:
        sweep = _Sweep(sweep.step, running=sweep.again)
    return refreshes + _queue_step(stream, state, sweep)


def _queue_step(stream: str, state: State, sweep: _Sweep) -> list[Output]:
    sweep.step += 1
    state.put(KEY, sweep)
    return [SweepStep(KEY, sweep.step).to(stream, Route.SAME_PARTITION)] if sweep.running else []
