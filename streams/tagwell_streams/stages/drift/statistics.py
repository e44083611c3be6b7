"""Two tests of whether a window differs from what came before. Each also wants a least effect."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import comb

import numpy as np
from scipy.special import fdtrc

RIDGE = 0.02
RECORDS_A_DIMENSION = 4
"""More dimensions show a smaller move, but their spread takes more records to know."""
FARTHEST = 2
"""In typical distances from the mean. A few odd records must not move it by themselves."""


@dataclass(frozen=True)
class Bar:
    chance: float
    """The highest p-value that counts."""
    share: float
    distance: float


def has_risen(before: int, of_before: int, now: int, of_now: int, bar: Bar) -> bool:
    """Fisher's exact test, one-sided."""
    if now / of_now - before / of_before < bar.share:
        return False
    both = before + now
    tail = sum(comb(of_now, k) * comb(of_before, both - k) for k in range(now, both + 1))
    return tail / comb(of_before + of_now, both) <= bar.chance


def move(before: Sequence[bytes], now: Sequence[bytes], bar: Bar) -> tuple[float, list[int]] | None:
    """Hotelling's test on sketches. If their mean has moved: how far, and who moved it most."""
    old, new = (
        np.frombuffer(b"".join(x), np.int8).reshape(len(x), -1).astype(float) for x in (before, now)
    )
    old, new = (x[:, : len(old) // RECORDS_A_DIMENSION] for x in (old, new))
    size, spread = old.shape[1], np.cov(old.T)
    spread += np.eye(size) * (RIDGE * spread.trace() / size + 1)
    whitening = np.linalg.inv(np.linalg.cholesky(spread)).T
    points = (np.vstack([old, new]) - old.mean(axis=0)) @ whitening
    points /= np.maximum(1, np.linalg.norm(points, axis=1, keepdims=True) / (FARTHEST * size**0.5))
    shift = points[len(old) :].mean(axis=0) - points[: len(old)].mean(axis=0)

    noise, free = 1 / len(old) + 1 / len(new), len(old) - size
    squared = shift @ shift * free / (len(old) - 1)
    distance = float(max(0, squared - size * noise) ** 0.5)
    if distance < bar.distance or fdtrc(size, free, squared / noise / size) > bar.chance:
        return None
    return distance, np.argsort(-points[len(old) :] @ shift, kind="stable").tolist()
