"""Places documents by the vote of their nearest neighbours, if they clearly belong somewhere."""

import numpy as np
from numpy.typing import NDArray

from tagwell_models.arrays import Floats

Groups = NDArray[np.intp]
"""A group's number for each document."""
NONE = -1
VOTERS = 10
SHARPNESS = 10
"""How much more a near neighbour counts than a far one."""
CLOSEST = 3
AT_A_TIME = 512
LOOSE = 0.7
"""How close a document must be to a group, as a share of how close its outer members are."""
OUTER = 0.1
SECOND = 1 / 3
"""The share of the votes that gives a document a further topic."""


def nearest(queries: Floats, vectors: Floats, count: int) -> tuple[Groups, Floats]:
    """Exact, and nearest first. At a sample's size this is quicker than building an index."""
    count = min(count, len(vectors))
    indices = np.zeros((len(queries), count), dtype=np.intp)
    likeness = np.zeros((len(queries), count), dtype=np.float32)
    for start in range(0, len(queries), AT_A_TIME):
        some = slice(start, start + AT_A_TIME)
        products = queries[some] @ vectors.T
        best = np.argpartition(products, -count, axis=1)[:, -count:]
        values = np.take_along_axis(products, best, axis=1)
        order = np.argsort(-values, axis=1, kind="stable")
        indices[some] = np.take_along_axis(best, order, axis=1)
        likeness[some] = np.take_along_axis(values, order, axis=1)
    return indices, likeness


class Placer:
    def __init__(self, vectors: Floats, groups: Groups) -> None:
        self._vectors, self._groups = vectors[groups != NONE], groups[groups != NONE]
        self._reach = np.full(groups.max(initial=0) + 1, np.inf)
        for group in np.unique(self._groups):
            members = self._vectors[self._groups == group]
            others = nearest(members[:1000], members, CLOSEST + 1)[1][:, 1:]
            self._reach[group] = np.quantile(others.mean(axis=1), OUTER) if others.size else 1
        # Near-copies of one text would otherwise let nothing else in.
        if (known := np.isfinite(self._reach)).any():
            self._reach[known] = np.minimum(self._reach[known], np.median(self._reach[known]))

    def place(self, queries: Floats, closeness: float = LOOSE) -> Groups:
        votes = self.votes(queries, closeness)
        return np.where(votes.any(axis=1), votes.argmax(axis=1), NONE)

    def votes(self, queries: Floats, closeness: float = LOOSE) -> Floats:
        """Each group's share of each query's votes, or 0 if the group is too far."""
        votes = np.zeros((len(queries), len(self._reach)), dtype=np.float32)
        if not len(self._vectors):
            return votes
        indices, likeness = nearest(queries, self._vectors, VOTERS)
        cells = np.arange(len(queries))[:, None], self._groups[indices]
        weights, best = np.exp(SHARPNESS * (likeness - 1)), np.zeros_like(votes)
        np.add.at(votes, cells, weights / weights.sum(axis=1, keepdims=True))
        np.maximum.at(best, cells, likeness)
        return np.where(best >= closeness * self._reach, votes, 0)


def place_outliers(vectors: Floats, groups: Groups) -> Groups:
    placed = groups.copy()
    placed[groups == NONE] = Placer(vectors, groups).place(vectors[groups == NONE])
    return placed


def renumber(groups: Groups) -> Groups:
    """From 0 with no gaps, the largest group first."""
    numbers, sizes = np.unique(groups[groups != NONE], return_counts=True)
    ranks = np.full(groups.max(initial=0) + 2, NONE)
    ranks[numbers[np.argsort(-sizes, kind="stable")]] = np.arange(len(numbers))
    return ranks[groups]
