"""Fits the ensemble's weights to held-out rows, so that its outputs are probabilities."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import logsumexp

from tagwell_models.arrays import Floats
from tagwell_models.classifiers.trained.ensemble import activation

L2_PENALTY = 0.1
"""Keeps a few rows that are all right from making the model certain."""
MIN_LOSS_REDUCTION = 0.01
"""A base model costs time for every text served, so it must take this share off the loss."""


@dataclass(frozen=True)
class Calibration:
    weights: dict[str, tuple[float, ...]]
    """The weights of each base model's features."""
    frequency_weight: float
    """The weight of a label's log count."""
    offset: float
    loss: float
    """The total log loss, plus one for each weight (as in AIC), since more weights always fit."""

    def bias(self, counts: Floats) -> Floats:
        """Return each label's bias, given its number of examples."""
        return (self.frequency_weight * np.log1p(counts) + self.offset).astype(np.float32)


def calibrate(
    features: Mapping[str, Floats], targets: Floats, counts: Floats, multi_label: bool
) -> Calibration:
    """Fit a logistic regression on the base models' features, with weights shared by all labels.

    `counts` has each label's number of examples, as the fit behind each row's features had them.
    """
    log_counts = np.broadcast_to(np.log1p(counts), targets.shape)[..., None]
    inputs = np.concatenate([*features.values(), log_counts], axis=-1, dtype=np.float32)
    # Standardise each feature, so that one penalty suits them all.
    flat = inputs.reshape(-1, inputs.shape[-1])
    mean = flat.mean(axis=0, dtype=np.float64)
    scale = np.array([max(float(column.std()), 1e-3) for column in flat.T])
    scale[-1] = max(scale[-1], 1)
    flat -= mean
    flat /= scale

    def objective(values: Floats) -> tuple[float, Floats]:
        weights = values[:-1]
        offset = float(values[-1])
        logits = (flat @ weights.astype(np.float32)).reshape(targets.shape) + offset
        log_normaliser = np.logaddexp(0, logits) if multi_label else logsumexp(logits, axis=1)
        loss = log_normaliser.sum(dtype=np.float64) - (logits * targets).sum(dtype=np.float64)
        errors = (activation(logits, multi_label) - targets).ravel()
        gradient = np.append(errors @ flat + 2 * L2_PENALTY * weights, errors.sum())
        return (loss + L2_PENALTY * weights @ weights) / len(targets), gradient / len(targets)

    start = np.zeros(flat.shape[1] + 1)
    # A fold's own labels are the rarer ones among the other folds. That must not count for them.
    bounds = [(None, None)] * (len(start) - 2) + [(0, None), (None, None)]
    result = minimize(objective, start, jac=True, bounds=bounds, options={"ftol": 1e-6})
    weights = result.x[:-1] / scale
    ends = np.cumsum([values.shape[-1] for values in features.values()])
    *by_model, _ = np.split(weights, ends)
    return Calibration(
        weights={
            name: tuple(values.tolist()) for name, values in zip(features, by_model, strict=True)
        },
        frequency_weight=float(weights[-1]),
        offset=float(result.x[-1] - weights @ mean),
        loss=result.fun * len(targets) + len(weights),
    )


def select_base_models(
    features: Mapping[str, Floats], targets: Floats, counts: Floats, multi_label: bool
) -> Calibration:
    """Calibrate all base models, then drop each that gains too little, starting from the last."""
    best = calibrate(features, targets, counts, multi_label)
    # The matcher knows labels that the held-out rows lack, so they can't show what it is worth.
    for name in reversed([name for name in features if name != "matcher"]):
        others = {other: features[other] for other in best.weights if other != name}
        if others:
            reduced = calibrate(others, targets, counts, multi_label)
            best = reduced if reduced.loss <= best.loss * (1 + MIN_LOSS_REDUCTION) else best
    return best


def mean_reciprocal_rank(logits: Floats, targets: Floats) -> float:
    """Return the mean reciprocal rank of each true label among the wrong ones.

    Unlike accuracy, it moves with every small gain.
    """
    rows, labels = np.nonzero(targets)
    outranking = (logits[rows] >= logits[rows, labels][:, None]) & (targets[rows] == 0)
    return float(np.mean(1 / (1 + outranking.sum(axis=1)))) if len(rows) else 0.0
