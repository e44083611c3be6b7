"""Fits a version's familiarity, by comparing each example with the others in two ways.

With all the others it stands for a text whose label has examples. Without those that share a label
with it, it stands for a text whose label has none.
"""

from dataclasses import dataclass

import numpy as np
from more_itertools import chunked
from scipy.optimize import minimize
from scipy.special import log_expit

from tagwell_models.arrays import Bools, Floats
from tagwell_models.classifiers.trained.familiarity import nearest_cosines
from tagwell_models.classifiers.trained.neighbours import cosines, snap_to_grid
from tagwell_trainers.data.dataset import Dataset, Rows

MAX_MEMORY = 50_000
BATCH_SIZE = 256
DEFAULT_WEIGHTS = np.array([8, 3, -2.5])
"""For the two cosines, less their means among left-out labels, and the bias."""
WEIGHT_SPREADS = np.array([5, 3, 1.5])
"""How far the examples are expected to move each weight from its default."""


@dataclass(frozen=True)
class FittedFamiliarity:
    memory: Floats
    weights: Floats
    held_out_cosines: Floats
    """The `nearest_cosines` of each held-out row among the other examples."""


def fit_familiarity(data: Dataset, vectors: Floats, held_out: Rows) -> FittedFamiliarity:
    """Fit the log likelihood ratio of a text's nearest cosines. `vectors` has every row."""
    rows = np.arange(0, data.n_user_examples, data.n_user_examples // MAX_MEMORY + 1)
    memory = snap_to_grid(vectors[rows])
    with_label = []
    without_label = []
    has_peers = []
    for batch in map(np.array, chunked(held_out, BATCH_SIZE)):
        is_self = batch[:, None] == rows
        shares_label = (data.targets[batch] @ data.targets[rows].T).toarray() > 0
        similarities = np.where(is_self, 0, cosines(vectors[batch], memory))
        with_label.append(nearest_cosines(similarities))
        # A row with no label has none to leave out, and a label that all have leaves no others.
        can_leave_out = shares_label.any(axis=1) & ~shares_label.all(axis=1)
        without_label.append(nearest_cosines(similarities * ~shares_label)[can_leave_out])
        has_peers.append((shares_label & ~is_self).any(axis=1) | ~shares_label.any(axis=1))
    held_out_cosines = np.concatenate(with_label)
    familiar: Bools = np.concatenate(has_peers)
    weights = _fit_weights(held_out_cosines[familiar], np.concatenate(without_label))
    return FittedFamiliarity(memory, weights, held_out_cosines)


def _fit_weights(familiar: Floats, unfamiliar: Floats) -> Floats:
    """Fit a logistic regression in which both classes weigh the same. Its bias comes last."""
    centre = (unfamiliar if len(unfamiliar) else familiar - 0.25).mean(axis=0)
    rows_per_class = min(len(familiar), len(unfamiliar))

    def loss(weights: Floats) -> float:
        penalty = (((weights - DEFAULT_WEIGHTS) / WEIGHT_SPREADS) ** 2).sum() / 2
        if not rows_per_class:
            return float(penalty)
        right = log_expit((familiar - centre) @ weights[:-1] + weights[-1]).mean()
        wrong = log_expit(-((unfamiliar - centre) @ weights[:-1] + weights[-1])).mean()
        return float(penalty - rows_per_class * (right + wrong))

    weights = minimize(loss, DEFAULT_WEIGHTS, bounds=[(0, None), (0, None), (None, None)]).x
    return np.append(weights[:-1], weights[-1] - centre @ weights[:-1]).astype(np.float32)
