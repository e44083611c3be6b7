"""Tests whether a window of records differs from those before it.

Each test needs a minimum effect size as well as a small p-value.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import comb

import numpy as np
from numpy.typing import NDArray
from scipy.special import fdtrc

RIDGE = 0.02
RECORDS_PER_DIMENSION = 4
"""More dimensions show a smaller shift, but their covariance takes more records to estimate."""
MAX_NORM = 2
"""Points are clipped to this many typical distances from the mean, so outliers can't shift it."""


@dataclass(frozen=True)
class Thresholds:
    """What a change must reach before it is reported."""

    max_p_value: float
    min_share_change: float
    min_distance: float


def has_risen(
    before: int, total_before: int, now: int, total_now: int, thresholds: Thresholds
) -> bool:
    """Return whether a proportion has risen, by Fisher's exact test, one-sided."""
    if now / total_now - before / total_before < thresholds.min_share_change:
        return False
    both = before + now
    tail = sum(comb(total_now, k) * comb(total_before, both - k) for k in range(now, both + 1))
    return tail / comb(total_before + total_now, both) <= thresholds.max_p_value


def mean_shift(
    before: Sequence[bytes], now: Sequence[bytes], thresholds: Thresholds
) -> tuple[float, list[int]] | None:
    """Test whether the mean of embedding sketches has shifted, by Hotelling's test.

    Returns the distance and the rows of `now` by how much they add to it, or None for no shift.
    """
    kept_dimensions = len(before) // RECORDS_PER_DIMENSION
    old = _as_matrix(before)[:, :kept_dimensions]
    new = _as_matrix(now)[:, :kept_dimensions]
    dimensions = old.shape[1]
    covariance = np.cov(old.T)
    covariance += np.eye(dimensions) * (RIDGE * covariance.trace() / dimensions + 1)
    whitening = np.linalg.inv(np.linalg.cholesky(covariance)).T
    points = (np.vstack([old, new]) - old.mean(axis=0)) @ whitening
    norms = np.linalg.norm(points, axis=1, keepdims=True)
    points /= np.maximum(1, norms / (MAX_NORM * dimensions**0.5))
    shift = points[len(old) :].mean(axis=0) - points[: len(old)].mean(axis=0)

    noise = 1 / len(old) + 1 / len(new)
    degrees_of_freedom = len(old) - dimensions
    squared = shift @ shift * degrees_of_freedom / (len(old) - 1)
    distance = float(max(0, squared - dimensions * noise) ** 0.5)
    p_value = fdtrc(dimensions, degrees_of_freedom, squared / noise / dimensions)
    if distance < thresholds.min_distance or p_value > thresholds.max_p_value:
        return None
    return distance, np.argsort(-points[len(old) :] @ shift, kind="stable").tolist()


def _as_matrix(sketches: Sequence[bytes]) -> NDArray[np.float64]:
    return np.frombuffer(b"".join(sketches), np.int8).reshape(len(sketches), -1).astype(float)
