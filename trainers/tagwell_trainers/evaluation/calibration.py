"""Fits the ensemble's weights to held-out rows, so that its outputs are probabilities."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logsumexp, softmax

from tagwell_models.arrays import Floats
from tagwell_models.classifiers.trained.ensemble import rivals
from tagwell_models.classifiers.trained.prior import PRIOR

USUAL_WEIGHTS: dict[str, list[tuple[float, float]]] = {
    PRIOR: [(0.5, 0.25)],
    "words": [(1.5, 0.7), (0, 4), (0, 2), (0, 3), (1, 0.7)],
    "vectors": [(2, 2), (0, 1.5), (0, 1.5), (8, 3), (0, 2), (0, 2), (6, 3)],
}
"""The mean and the standard deviation of each feature's weight, over several public data sets.

They are a Gaussian prior, so that a few held-out rows can't lead the weights far astray.
"""
OTHER_WEIGHTS_SPREAD = 2
"""Any other base model's weights are drawn to 0, with this deviation for standardised features."""
MIN_RIVAL_WEIGHT = -0.7
"""At -1 only the best label would be given, however sure the second was."""
RIVAL_WEIGHT_SPREAD = 0.1
MIN_ROWS_TO_TRUST_COUNTS = 100
"""With fewer, a label is common by chance, so its count's weight is limited in proportion."""
NO_EXAMPLES = -1e4
"""The logit of a label whose only examples are held out."""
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
    rival_weight: float = 0

    def bias(self, counts: Floats) -> Floats:
        """Return each label's bias, given its number of examples."""
        return (self.frequency_weight * np.log1p(counts) + self.offset).astype(np.float32)


def calibrate(
    features: Mapping[str, Floats], targets: Floats, counts: Floats, multi_label: bool
) -> Calibration:
    """Fit a logistic regression on the base models' features, with weights shared by all labels.

    `counts` has each label's number of examples, as the fit behind each row's features had them.
    """
    counts = np.broadcast_to(counts, targets.shape)
    # The ensemble is only asked about labels that it has examples of.
    targets = targets * (counts > 0)
    rows = np.flatnonzero(multi_label | targets.any(axis=1))
    usual = {
        name: USUAL_WEIGHTS.get(name, [(0, np.nan)] * values.shape[-1])[: values.shape[-1]]
        for name, values in features.items()
    }
    if not len(rows):
        means = {name: tuple(float(mean) for mean, _ in pairs) for name, pairs in usual.items()}
        return Calibration(means, frequency_weight=0, offset=0, loss=0)
    targets = targets[rows]
    mask = np.where(counts[rows] > 0, 0, NO_EXAMPLES).astype(np.float32)
    columns = [values[rows] for values in (*features.values(), np.log1p(counts)[..., None])]
    inputs = np.concatenate(columns, axis=-1, dtype=np.float32)
    # Standardise each feature, which the optimiser needs to converge.
    flat = inputs.reshape(-1, inputs.shape[-1])
    mean = flat.mean(axis=0, dtype=np.float64)
    scale = np.array([max(float(column.std()), 1e-3) for column in flat.T])
    scale[-1] = max(scale[-1], 1)
    flat -= mean
    flat /= scale
    default_weights, spreads = np.concatenate([*usual.values(), [(0, np.nan)]]).T * scale
    spreads = np.nan_to_num(spreads, nan=OTHER_WEIGHTS_SPREAD)

    # Most texts have a label and few have many, so a label's odds also depend on its best rival.
    has_rivals = multi_label and (mask == 0).sum(axis=1).min() > 1

    def objective(values: Floats) -> tuple[float, Floats]:
        weights = values[:-2]
        offset, rival_weight = values[-2:].tolist()
        logits = (flat @ weights.astype(np.float32)).reshape(targets.shape) + offset + mask
        loss, errors, rival_gradient = _log_loss(logits, targets, multi_label, rival_weight)
        change = (weights - default_weights) / spreads
        rival_change = rival_weight / RIVAL_WEIGHT_SPREAD
        gradient = np.append(
            errors.ravel() @ flat + change / spreads,
            [errors.sum(), rival_gradient + rival_change / RIVAL_WEIGHT_SPREAD],
        )
        penalty = (change @ change + rival_change**2) / 2
        return (loss + penalty) / len(targets), gradient / len(targets)

    start = np.append(default_weights, [0, 0])
    # A fold's own labels are the rarer ones among the other folds. That must not count for them.
    # Nor may corrections, on which the prior was always wrong, turn it upside down.
    lowest = [0 if name == PRIOR else None for name in usual for _ in usual[name]]
    bounds: list[tuple[float | None, float | None]] = [(low, None) for low in (*lowest, 0, None)]
    if not multi_label and len(rows) < MIN_ROWS_TO_TRUST_COUNTS:
        bounds[-2] = (0, scale[-1] * len(rows) / MIN_ROWS_TO_TRUST_COUNTS)
    bounds.append((MIN_RIVAL_WEIGHT if has_rivals else 0, 0))
    result = minimize(objective, start, jac=True, bounds=bounds, options={"ftol": 1e-6})
    weights = result.x[:-2] / scale
    ends = np.cumsum([values.shape[-1] for values in features.values()])
    *by_model, _ = np.split(weights, ends)
    return Calibration(
        weights={
            name: tuple(values.tolist()) for name, values in zip(features, by_model, strict=True)
        },
        frequency_weight=float(weights[-1]),
        offset=float(result.x[-2] - weights @ mean),
        loss=result.fun * len(targets) + len(weights),
        rival_weight=float(result.x[-1]),
    )


def _log_loss(
    logits: Floats, targets: Floats, multi_label: bool, rival_weight: float
) -> tuple[float, Floats, float]:
    """Return the total loss, and its gradients by the logits and by the rival weight."""
    if not multi_label:
        loss = (logsumexp(logits, axis=1) - (logits * targets).sum(axis=1)).sum(dtype=np.float64)
        return loss, softmax(logits, axis=1) - targets, 0
    cells = (np.arange(len(logits))[:, None], rivals(logits))
    rival_logits = logits[cells]
    final = logits + rival_weight * rival_logits
    errors = expit(final) - targets
    gradient = errors.copy()
    np.add.at(gradient, cells, rival_weight * errors)
    loss = (np.logaddexp(0, final) - final * targets).sum(dtype=np.float64)
    return loss, gradient, (errors * rival_logits).sum(dtype=np.float64)


def select_base_models(
    features: Mapping[str, Floats],
    targets: Floats,
    counts: Floats,
    multi_label: bool,
    *,
    optional: Collection[str],
) -> Calibration:
    """Calibrate all base models, then drop each optional one that gains too little, last first."""
    best = calibrate(features, targets, counts, multi_label)
    for name in reversed([name for name in features if name in optional]):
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
