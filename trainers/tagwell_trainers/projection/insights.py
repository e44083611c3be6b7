"""Estimates the size of a projected audience, and its affinity for each item."""

import numpy as np
from numpy.typing import NDArray
from scipy.stats import t

from tagwell_trainers.projection.panel import Floats, Panel
from tagwell_trainers.projection.results import Affinity, Estimate

MIN_USERS = 10


def insights(
    destination: Panel, by_fold: NDArray[np.float32], left_out: frozenset[str]
) -> tuple[Estimate, list[Affinity]]:
    """Return the audience's weighted size, and the affinities from the highest down.

    The intervals are a jackknife. Each replicate lacks one fold of the source and one of the
    destination, so both samples' errors count.
    """
    n_users, n_folds = by_fold.shape
    user_folds = np.random.default_rng(0).permutation(n_users) % n_folds

    def log_estimates(weights: Floats, probabilities: NDArray[np.floating]) -> Floats:
        """Return the log of each item's affinity, followed by the log of the audience's share."""
        share = weights @ probabilities / weights.sum()
        item_shares = ((weights * probabilities) @ destination.has + 1e-12) / (
            weights @ destination.has + 1e-12
        )
        return np.asarray(np.log(np.maximum(np.append(item_shares / share, share), 1e-12)))

    estimates = log_estimates(destination.weights, by_fold.mean(axis=1))
    weights = (
        destination.weights * ((user_folds != fold) | (n_users < n_folds))
        for fold in range(n_folds)
    )
    replicates = [log_estimates(kept, by_fold[:, fold]) for fold, kept in enumerate(weights)]
    margin = t.ppf(0.975, n_folds - 1) * np.sqrt((n_folds - 1) * np.var(replicates, axis=0))
    table = np.exp([estimates, estimates - margin, estimates + margin]).T
    total = destination.weights.sum()
    counts = destination.counts()
    affinities = [
        Affinity(
            item, destination.names.get(item), int(counts[column]), *table[column].round(3).tolist()
        )
        for item, column in destination.items.items()
        if item not in left_out and counts[column] >= MIN_USERS
    ]
    size = Estimate(*(np.minimum(table[-1], 1) * total).round(1).tolist())
    return size, sorted(affinities, key=lambda entry: (-entry.affinity, entry.item))
