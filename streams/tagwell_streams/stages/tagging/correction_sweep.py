"""Walks over a partition's records, and refreshes those that a correction of a text changes.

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


class _CorrectionSweep(msgspec.Struct):
    step: int = 0
    running: bool = False
    cursor: str | None = None
    again: bool = False
    """Whether another pass follows, for a correction that came in the middle of this one."""


def start_sweep(stream: str, state: State) -> list[Output]:
    """Start a sweep, or have the one that is running go round again."""
    sweep = state.get(KEY, _CorrectionSweep) or _CorrectionSweep()
    if not sweep.running:
        return _queue_step(stream, state, _CorrectionSweep(sweep.step, running=True))
    sweep.again = sweep.cursor is not None
    state.put(KEY, sweep)
    return []


def continue_sweep(
    stream: str, state: State, step: SweepStep, taxonomies: Mapping[str, Taxonomy]
) -> list[Output]:
    """Check the next records, and queue their refreshes and the next step."""
    sweep = state.get(KEY, _CorrectionSweep)
    if sweep is None or not sweep.running or step.number != sweep.step:
        return []
    head_keys = state.keys(HEADS, after=sweep.cursor, limit=RECORDS_PER_STEP)
    keys = [head_key.removeprefix(HEADS) for head_key in head_keys]
    heads = {key: load_head(state, key) for key in keys}
    refreshes = [
        Refresh(key).to(stream, Route.SAME_PARTITION)
        for key, head in heads.items()
        if corrected_tags(head, state, taxonomies) != head.tags
    ]
    if len(head_keys) == RECORDS_PER_STEP:
        sweep.cursor = head_keys[-1]
    else:
        sweep = _CorrectionSweep(sweep.step, running=sweep.again)
    return refreshes + _queue_step(stream, state, sweep)


def _queue_step(stream: str, state: State, sweep: _CorrectionSweep) -> list[Output]:
    sweep.step += 1
    state.put(KEY, sweep)
    return [SweepStep(KEY, sweep.step).to(stream, Route.SAME_PARTITION)] if sweep.running else []
