"""Fits a version's familiarity, by comparing each example with the others in two ways.

With all the others it stands for a text whose label has examples. Without those that share a label
with it, it stands for a text whose label has none.
"""

from dataclasses import dataclass

import numpy as np
from more_itertools import chunked
from scipy.optimize import minimize
from scipy.special import log_expit
from sklearn.preprocessing import normalize

from tagwell_models.arrays import Bools, Floats
from tagwell_models.classifiers.trained.familiarity import (
    FamiliarityWeights,
    confidence_logits,
    evidence,
    nearest_cosines,
)
from tagwell_models.classifiers.trained.neighbours import cosines, snap_to_grid
from tagwell_trainers.data.dataset import Dataset, Rows

MAX_MEMORY = 50_000
BATCH_SIZE = 256
DEFAULT_WEIGHTS = np.array([8, 3, -2.5])
"""For the two cosines, less their means among left-out labels, and the bias."""
WEIGHT_SPREADS = np.array([5, 3, 1.5])
"""How far the examples are expected to move each weight from its default."""
MAX_CONFIDENCE_WEIGHT = 0.5
"""The ensemble has learnt that a left-out label's texts are not the others', which flatters it."""
CONFIDENCE_SPREADS = np.array([0.15, 0.3])
"""The same as `WEIGHT_SPREADS` for the confidence and its bias, whose defaults are 0."""


@dataclass(frozen=True)
class FittedFamiliarity:
    memory: Floats
    weights: FamiliarityWeights
    held_out_cosines: Floats
    """The `nearest_cosines` of each held-out row among the other examples."""


def fit_familiarity(
    data: Dataset, vectors: Floats, held_out: Rows, learnt: Floats
) -> FittedFamiliarity:
    """Fit the log likelihood ratio of a text's nearest cosines, and then of its confidence.

    `vectors` has every row, and `learnt` the ensemble's probabilities for those in `held_out`.
    """
    rows = np.arange(0, data.n_user_examples, data.n_user_examples // MAX_MEMORY + 1)
    memory = snap_to_grid(vectors[rows])
    with_label = []
    without_label = []
    has_peers = []
    can_leave_out = []
    for batch in map(np.array, chunked(held_out, BATCH_SIZE)):
        is_self = batch[:, None] == rows
        shares_label = (data.targets[batch] @ data.targets[rows].T).toarray() > 0
        similarities = np.where(is_self, 0, cosines(vectors[batch], memory))
        with_label.append(nearest_cosines(similarities))
        without_label.append(nearest_cosines(similarities * ~shares_label))
        has_peers.append((shares_label & ~is_self).any(axis=1) | ~shares_label.any(axis=1))
        # A row with no label has none to leave out, and a label that all have leaves no others.
        can_leave_out.append(shares_label.any(axis=1) & ~shares_label.all(axis=1))
    held_out_cosines = np.concatenate(with_label)
    familiar: Bools = np.concatenate(has_peers)
    unfamiliar: Bools = np.concatenate(can_leave_out)
    near = held_out_cosines[familiar]
    far = np.concatenate(without_label)[unfamiliar]
    by_cosines = _fit_weights(near, far, DEFAULT_WEIGHTS, WEIGHT_SPREADS)

    others = learnt * (1 - data.targets[held_out].toarray())
    if not data.multi_label:
        others = normalize(others, "l1")
    by_confidence = _fit_weights(
        confidence_logits(learnt[familiar]),
        confidence_logits(others[unfamiliar]),
        np.zeros(2, dtype=np.float32),
        CONFIDENCE_SPREADS,
        offsets=(evidence(near, by_cosines), evidence(far, by_cosines)),
        max_weight=MAX_CONFIDENCE_WEIGHT,
    )
    weights = FamiliarityWeights(by_cosines, by_confidence)
    return FittedFamiliarity(memory, weights, held_out_cosines)


def _fit_weights(
    familiar: Floats,
    unfamiliar: Floats,
    defaults: Floats,
    spreads: Floats,
    *,
    offsets: tuple[Floats | float, Floats | float] = (0, 0),
    max_weight: float | None = None,
) -> Floats:
    """Fit a logistic regression in which both classes weigh the same. Its bias comes last.

    `offsets` has the evidence that the rows of each class have already.
    """
    centre = (unfamiliar if len(unfamiliar) else familiar - 0.25).mean(axis=0)
    rows_per_class = min(len(familiar), len(unfamiliar))

    def loss(weights: Floats) -> float:
        penalty = (((weights - defaults) / spreads) ** 2).sum() / 2
        if not rows_per_class:
            return float(penalty)
        right = log_expit(evidence(familiar - centre, weights) + offsets[0]).mean()
        wrong = log_expit(-evidence(unfamiliar - centre, weights) - offsets[1]).mean()
        return float(penalty - rows_per_class * (right + wrong))

    bounds = [*[(0, max_weight)] * len(centre), (None, None)]
    weights = minimize(loss, defaults, bounds=bounds).x
    return np.append(weights[:-1], weights[-1] - centre @ weights[:-1]).astype(np.float32)
