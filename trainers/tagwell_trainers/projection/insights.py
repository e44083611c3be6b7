"""What a projection says of the destination: its size, and the affinity of each item."""

import numpy as np
from numpy.typing import NDArray
from scipy.stats import t

from tagwell_trainers.projection.panel import Floats, Panel
from tagwell_trainers.projection.results import Affinity, Estimate

MIN_USERS = 10


def insights(
    destination: Panel, by_fold: NDArray[np.float32], left_out: frozenset[str]
) -> tuple[Estimate, list[Affinity]]:
    """The weighted size, and the affinities from the highest down.

    The intervals are a jackknife. Each replicate lacks one fold of the source and one of the
    destination, so both samples' errors count.
    """
    users, folds = by_fold.shape
    group = np.random.default_rng(0).permutation(users) % folds

    def figures(weights: Floats, chances: NDArray[np.floating]) -> Floats:
        share = weights @ chances / weights.sum()
        among = ((weights * chances) @ destination.has + 1e-12) / (
            weights @ destination.has + 1e-12
        )
        return np.asarray(np.log(np.maximum(np.append(among / share, share), 1e-12)))

    whole = figures(destination.weights, by_fold.mean(axis=1))
    weights = (destination.weights * ((group != n) | (users < folds)) for n in range(folds))
    replicates = [figures(x, by_fold[:, n]) for n, x in enumerate(weights)]
    margin = t.ppf(0.975, folds - 1) * np.sqrt((folds - 1) * np.var(replicates, axis=0))
    table, total = np.exp([whole, whole - margin, whole + margin]).T, destination.weights.sum()
    counts = destination.counts()
    affinities = [
        Affinity(item, destination.names.get(item), int(counts[n]), *table[n].round(3).tolist())
        for item, n in destination.items.items()
        if item not in left_out and counts[n] >= MIN_USERS
    ]
    size = Estimate(*(np.minimum(table[-1], 1) * total).round(1).tolist())
    return size, sorted(affinities, key=lambda x: (-x.affinity, x.item))
