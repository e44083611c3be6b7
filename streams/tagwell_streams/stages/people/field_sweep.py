"""Deletes the stored values of a contact field once the settings no longer list it."""

from collections.abc import Sequence

import msgspec

from tagwell_streams.log import Output, Route
from tagwell_streams.messages import Wake
from tagwell_streams.stages.base import State
from tagwell_streams.stages.people.graph import EVIDENCE, FIELD_SWEEP, Graph

BATCH_SIZE = 500


class _Sweep(msgspec.Struct, frozen=True):
    listed: tuple[str, ...] = ()
    """The contact fields that the stage last ran with."""
    after: str | None = None
    """The last key that the sweep has done, or None if none is running."""


def sweep_unlisted_fields(state: State, graph: Graph, listed: Sequence[str]) -> list[Output]:
    """Clean the next slice of evidence, and wake the stage if there may be more."""
    sweep = state.get(FIELD_SWEEP, _Sweep) or _Sweep()
    after = sweep.after if set(sweep.listed) <= set(listed) else EVIDENCE
    keys = state.keys(EVIDENCE, after, BATCH_SIZE) if after else []
    for key in keys:
        evidence = graph.get(key.removeprefix(EVIDENCE))
        if evidence and evidence.keep_fields(listed):
            graph.changed.add(evidence.key)
    following = _Sweep(tuple(listed), keys[-1] if len(keys) == BATCH_SIZE else None)
    if following != sweep:
        state.put(FIELD_SWEEP, following)
    return [Wake("fields").to("people", Route.SAME_PARTITION)] if following.after else []
