"""The results of a projection. They are apart so that the API needn't load scikit-learn."""

from dataclasses import dataclass

import msgspec

from tagwell_trainers.projection.panel import Floats


class Estimate(msgspec.Struct, frozen=True):
    """A value with its 95% interval."""

    value: float
    low: float
    high: float


class Affinity(msgspec.Struct, frozen=True):
    """How many times as common the item is in the projected audience as in the destination."""

    item: str
    name: str | None
    users: int
    affinity: float
    low: float
    high: float


class Scores(msgspec.Struct, frozen=True):
    auc: float
    calibration_error: float
    size_error: float


class Check(msgspec.Struct, frozen=True):
    """One validation, with the scores of the projection and of look-alike fusion."""

    check: str
    target: str
    projection: Scores
    fusion: Scores


class Summary(msgspec.Struct, frozen=True):
    target: str
    source_users: int
    source_share: float
    destination_users: int
    common_features: int
    covered: float
    """The share of the destination's users who have any common feature."""
    auc: float
    size: Estimate
    top_affinities: list[Affinity]
    checks: list[Check]


@dataclass(frozen=True)
class Projection:
    summary: Summary
    probabilities: Floats
    affinities: list[Affinity]
