"""Nearest neighbours: exact search, k-NN assignment to groups, and UMAP on the k-NN graph."""

import warnings

import numpy as np
from numpy.typing import NDArray

from tagwell_models.arrays import Floats

Groups = NDArray[np.intp]
"""A group's number for each document."""
OUTLIER = -1
VOTING_NEIGHBOURS = 10
VOTE_SHARPNESS = 10
"""How much more a near neighbour counts than a far one."""
DENSITY_NEIGHBOURS = 3
QUERY_BATCH_SIZE = 512
DEFAULT_CLOSENESS = 0.7
"""How similar a document must be to a group, as a share of how similar its outer members are."""
OUTER_QUANTILE = 0.1
MIN_SECONDARY_VOTE_SHARE = 1 / 3
"""The share of the votes that gives a document a secondary topic."""


UMAP_NEIGHBOURS = 15
UMAP_EPOCHS = 200


def nearest(queries: Floats, vectors: Floats, count: int) -> tuple[Groups, Floats]:
    """Return the indexes and cosines of each query's nearest vectors, the nearest first.

    The search is exact, since at a sample's size that is quicker than building an index.
    """
    count = min(count, len(vectors))
    indices = np.zeros((len(queries), count), dtype=np.intp)
    similarities = np.zeros((len(queries), count), dtype=np.float32)
    for start in range(0, len(queries), QUERY_BATCH_SIZE):
        batch = slice(start, start + QUERY_BATCH_SIZE)
        products = queries[batch] @ vectors.T
        best = np.argpartition(products, -count, axis=1)[:, -count:]
        values = np.take_along_axis(products, best, axis=1)
        order = np.argsort(-values, axis=1, kind="stable")
        indices[batch] = np.take_along_axis(best, order, axis=1)
        similarities[batch] = np.take_along_axis(values, order, axis=1)
    return indices, similarities


class KnnClassifier:
    """Assigns documents to groups by a vote of their neighbours, if they are close enough."""

    def __init__(self, vectors: Floats, groups: Groups) -> None:
        self._vectors = vectors[groups != OUTLIER]
        self._groups = groups[groups != OUTLIER]
        self._outer_similarity = np.full(groups.max(initial=0) + 1, np.inf)
        for group in np.unique(self._groups):
            members = self._vectors[self._groups == group]
            others = nearest(members[:1000], members, DENSITY_NEIGHBOURS + 1)[1][:, 1:]
            self._outer_similarity[group] = (
                np.quantile(others.mean(axis=1), OUTER_QUANTILE) if others.size else 1
            )
        # Near-copies of one text would otherwise let nothing else in.
        known = np.isfinite(self._outer_similarity)
        if known.any():
            self._outer_similarity[known] = np.minimum(
                self._outer_similarity[known], np.median(self._outer_similarity[known])
            )

    def predict(self, queries: Floats, closeness: float = DEFAULT_CLOSENESS) -> Groups:
        """Return the group of each query, or OUTLIER."""
        votes = self.votes(queries, closeness)
        return np.where(votes.any(axis=1), votes.argmax(axis=1), OUTLIER)

    def votes(self, queries: Floats, closeness: float = DEFAULT_CLOSENESS) -> Floats:
        """Return each group's share of each query's votes, or 0 if the group is too far."""
        votes = np.zeros((len(queries), len(self._outer_similarity)), dtype=np.float32)
        if not len(self._vectors):
            return votes
        indices, similarities = nearest(queries, self._vectors, VOTING_NEIGHBOURS)
        cells = np.arange(len(queries))[:, None], self._groups[indices]
        weights = np.exp(VOTE_SHARPNESS * (similarities - 1))
        best = np.zeros_like(votes)
        np.add.at(votes, cells, weights / weights.sum(axis=1, keepdims=True))
        np.maximum.at(best, cells, similarities)
        return np.where(best >= closeness * self._outer_similarity, votes, 0)


def place_outliers(vectors: Floats, groups: Groups) -> Groups:
    """Move each outlier that clearly belongs to a group into it."""
    placed = groups.copy()
    placed[groups == OUTLIER] = KnnClassifier(vectors, groups).predict(vectors[groups == OUTLIER])
    return placed


def renumber(groups: Groups) -> Groups:
    """Number the groups from 0 with no gaps, the largest first."""
    numbers, sizes = np.unique(groups[groups != OUTLIER], return_counts=True)
    ranks = np.full(groups.max(initial=0) + 2, OUTLIER)
    ranks[numbers[np.argsort(-sizes, kind="stable")]] = np.arange(len(numbers))
    return ranks[groups]


def reduce_dimensions(vectors: Floats, dimensions: int, seed: int, min_dist: float = 0) -> Floats:
    """Reduce the vectors with UMAP, for clustering or for the map."""
    # It warns of optional packages, and of the search index that it is spared from building.
    with warnings.catch_warnings(action="ignore"):
        from umap import UMAP

        count = int(np.clip(len(vectors) // 5, 3, UMAP_NEIGHBOURS))
        indices, similarities = nearest(vectors, vectors, count)
        reduced: Floats = UMAP(
            n_components=min(dimensions, len(vectors) - 2),
            n_neighbors=count,
            min_dist=min_dist,
            n_epochs=UMAP_EPOCHS,
            # The spectral start differs from run to run when the graph falls into pieces.
            init="pca",
            precomputed_knn=(indices, np.maximum(1 - similarities, 0)),
            random_state=seed,
        ).fit_transform(vectors)
    return reduced
