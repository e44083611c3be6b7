"""The weights that turn the parts' signals into honest probabilities, fitted to held-out rows."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import logsumexp

from tagwell_models.arrays import Floats
from tagwell_models.classifiers.trained.ensemble import activation

SHRINKAGE = 0.1
"""Keeps a few rows that are all right from giving certainty."""
WORTHWHILE = 0.01
"""A part costs time for every text served, so it must take this share off the loss."""


@dataclass(frozen=True)
class Calibration:
    weights: dict[str, tuple[float, ...]]
    """Of each part's signals."""
    frequency: float
    """The weight of how common a label is."""
    offset: float
    loss: float
    """Over all rows, with one added for each weight (Akaike), since more weights always fit."""

    def bias(self, counts: Floats) -> Floats:
        return (self.frequency * np.log1p(counts) + self.offset).astype(np.float32)


def calibrate(
    signals: Mapping[str, Floats], truth: Floats, counts: Floats, multi_label: bool
) -> Calibration:
    """`counts` are each label's examples, as the fit behind each row's signals had them."""
    common = np.broadcast_to(np.log1p(counts), truth.shape)[..., None]
    inputs = np.concatenate([*signals.values(), common], axis=-1, dtype=np.float32)
    flat = inputs.reshape(-1, inputs.shape[-1])
    centre = flat.mean(axis=0, dtype=np.float64)
    scale = np.array([max(float(column.std()), 1e-3) for column in flat.T])
    scale[-1] = max(scale[-1], 1)
    flat -= centre
    flat /= scale

    def objective(values: Floats) -> tuple[float, Floats]:
        weights, offset = values[:-1], float(values[-1])
        logits = (flat @ weights.astype(np.float32)).reshape(truth.shape) + offset
        total = np.logaddexp(0, logits) if multi_label else logsumexp(logits, axis=1)
        loss = total.sum(dtype=np.float64) - (logits * truth).sum(dtype=np.float64)
        errors = (activation(logits, multi_label) - truth).ravel()
        slope = np.append(errors @ flat + 2 * SHRINKAGE * weights, errors.sum())
        return (loss + SHRINKAGE * weights @ weights) / len(truth), slope / len(truth)

    start = np.zeros(flat.shape[1] + 1)
    # A fold's own labels are the rarer ones among the other folds. That must not count for them.
    bounds = [(None, None)] * (len(start) - 2) + [(0, None), (None, None)]
    found = minimize(objective, start, jac=True, bounds=bounds, options={"ftol": 1e-6})
    weights = found.x[:-1] / scale
    ends = np.cumsum([part.shape[-1] for part in signals.values()])
    *by_part, _ = np.split(weights, ends)
    return Calibration(
        weights={name: tuple(x.tolist()) for name, x in zip(signals, by_part, strict=True)},
        frequency=float(weights[-1]),
        offset=float(found.x[-1] - weights @ centre),
        loss=found.fun * len(truth) + len(weights),
    )


def choose_parts(
    signals: Mapping[str, Floats], truth: Floats, counts: Floats, multi_label: bool
) -> Calibration:
    """Start from all the parts, and drop each that the held-out rows don't pay for, last first."""
    best = calibrate(signals, truth, counts, multi_label)
    # The matcher knows labels that the held-out rows lack, so they can't show what it is worth.
    for name in reversed([name for name in signals if name != "matcher"]):
        if others := {other: signals[other] for other in best.weights if other != name}:
            without = calibrate(others, truth, counts, multi_label)
            best = without if without.loss <= best.loss * (1 + WORTHWHILE) else best
    return best


def reciprocal_rank(logits: Floats, truth: Floats) -> float:
    """Of each given label among the wrong ones. Unlike accuracy it moves with every small gain."""
    rows, labels = np.nonzero(truth)
    ahead = (logits[rows] >= logits[rows, labels][:, None]) & (truth[rows] == 0)
    return float(np.mean(1 / (1 + ahead.sum(axis=1)))) if len(rows) else 0.0
