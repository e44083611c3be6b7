"""Joins fine clusters into topics, by how they are linked in the graph of nearest neighbours.

Density alone gives an unsteady granularity: one thin bridge between related subjects makes them
one cluster. The number of links between two clusters hardly changes from sample to sample.
"""

import numpy as np
from scipy import sparse

from tagwell_models.arrays import Floats
from tagwell_trainers.discovery.keywords import membership
from tagwell_trainers.discovery.neighbours import OUTLIER, Groups, nearest, renumber

MAX_NEIGHBOURS = 30
NEIGHBOURS_FACTOR = 1.3
"""A small sample has fewer neighbours: this multiple of the square root of its size."""
MIN_ASSOCIATION = 0.05
"""The links between two clusters, as a share of the geometric mean of all the links of each.

Modularity alone would merge the small topics of a large corpus, however few links they share.
"""
MAX_SHARE = 0.25
MAX_SIZE_RATIO = 3
"""No group may be larger than both this share of the sample and this many average groups."""
REFINEMENT_ROUNDS = 3
MIN_NEW_SUBJECT_SIZE = 15
MAX_KNOWN_RATIO = 0.25
"""A cluster is a new subject if it has under this share of the known documents that its size
suggests."""


def neighbour_graph(vectors: Floats) -> sparse.csr_array:
    """Return the symmetric k-NN graph, with each link weighted by its cosine."""
    n_neighbours = min(MAX_NEIGHBOURS, round(NEIGHBOURS_FACTOR * len(vectors) ** 0.5))
    indices, similarities = nearest(vectors, vectors, n_neighbours + 1)
    rows = np.repeat(np.arange(len(vectors)), indices.shape[1])
    weights = np.maximum(similarities.ravel(), 0) * (rows != indices.ravel())
    directed = sparse.csr_array((weights, (rows, indices.ravel())), shape=(len(vectors),) * 2)
    return directed + directed.T


def max_group_size(n_documents: int, n_groups: int) -> float:
    """Return the size above which a group is too broad beside the others."""
    return n_documents * max(MAX_SHARE, MAX_SIZE_RATIO / n_groups)


def merge_linked(
    graph: sparse.csr_array, groups: Groups, min_groups: int, is_known: Floats
) -> Groups:
    """Merge the two most associated groups, for as long as that raises modularity.

    The larger two groups are, the more links they need, so no group swallows its neighbours.
    `is_known` is 1 for each document that had a topic in the previous run. A new subject is not
    merged with an old one, however close they are.
    """
    members = membership(groups, groups.max() + 1)
    links = (members @ graph @ members.T).toarray().astype(np.float64)
    sizes = members.sum(axis=1)
    known = members @ is_known
    merged = groups.copy()
    for n_groups in range(len(links), min_groups, -1):
        volumes = links.sum(axis=1)
        products = np.maximum(np.outer(volumes, volumes), np.finfo(np.float32).tiny)
        raises_modularity = links * volumes.sum() > products
        is_old = known >= MAX_KNOWN_RATIO * is_known.mean() * sizes
        new_with_old = np.outer(~is_old & (sizes >= MIN_NEW_SUBJECT_SIZE), is_old)
        fits = np.add.outer(sizes, sizes) <= max_group_size(len(groups), n_groups)
        allowed = raises_modularity & fits & ~new_with_old & ~new_with_old.T
        association = np.triu(allowed * links / np.sqrt(products), 1)
        kept, absorbed = divmod(int(association.argmax()), len(links))
        if association[kept, absorbed] < MIN_ASSOCIATION:
            break
        links[kept] += links[absorbed]
        links[:, kept] += links[:, absorbed]
        links[absorbed] = 0
        links[:, absorbed] = 0
        sizes[kept] += sizes[absorbed]
        known[kept] += known[absorbed]
        merged[merged == absorbed] = kept
    return renumber(merged)


def refine(graph: sparse.csr_array, groups: Groups, min_size: int) -> Groups:
    """Move each document to the group where it adds most to modularity. Outliers stay out.

    A group that falls below `min_size` loses its documents to the others.
    """
    degrees = graph.sum(axis=1)
    is_outlier = groups == OUTLIER
    for _ in range(REFINEMENT_ROUNDS):
        members = membership(groups, max(1, groups.max() + 1))
        links = (graph @ members.T).toarray()
        links[is_outlier] = 0
        links[:, members.sum(axis=1) < min_size] = 0
        expected = np.outer(degrees, members @ degrees) / degrees.sum()
        gains = np.where(links > 0, links - expected, -np.inf)
        groups = np.where(links.any(axis=1), gains.argmax(axis=1), OUTLIER)
    is_large = np.bincount(groups + 1)[groups + 1] >= min_size
    return renumber(np.where(is_large, groups, OUTLIER))
