"""The summary of a training run. It is apart from `train`, which loads the training libraries."""

from collections.abc import Sequence

import msgspec


class TrainingSummary(msgspec.Struct, frozen=True, kw_only=True):
    """What `tagwell train` and `tagwell taxonomy accept` print as JSON."""

    model: str
    promoted: bool
    parts: Sequence[str]
    """The base models that the ensemble kept."""
    scores: dict[str, float]
    thresholds: dict[str, float]
    report: str
    calibrated: bool = False
