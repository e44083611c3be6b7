"""Merges topics by Ward's method, and builds the topic tree from their c-TF-IDF vectors."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from tagwell_models.arrays import Floats, l2_normalize
from tagwell_models.taxonomy.tree import Label
from tagwell_trainers.discovery.keywords import class_idf, membership
from tagwell_trainers.discovery.lda import LdaModel
from tagwell_trainers.discovery.neighbours import OUTLIER, Groups, renumber

MIN_TOPICS_TO_GROUP = 6
MIN_LABEL_SIMILARITY = 0.2
"""The cosine of c-TF-IDF vectors from which a label is near a topic."""


def merges(sums: Floats, sizes: np.ndarray) -> Iterator[tuple[int, int]]:
    """Yield pairs of rows to merge, until one row is left.

    Each row is the sum of a group's term weights or embeddings. The second of a pair joins the
    first, which then stands for both, and whose vector is computed again.
    """
    weighted = sums.copy()
    sizes = sizes.astype(np.float64)
    vectors = l2_normalize(weighted)
    active = np.ones(len(sizes), dtype=bool)
    similarities = vectors @ vectors.T
    for _ in range(len(sizes) - 1):
        cost = np.outer(sizes, sizes) / np.add.outer(sizes, sizes) * (1 - similarities)
        cost[~np.triu(np.outer(active, active), 1)] = np.inf
        kept, absorbed = divmod(int(cost.argmin()), len(sizes))
        yield kept, absorbed
        weighted[kept] += weighted[absorbed]
        sizes[kept] += sizes[absorbed]
        vectors[kept] = l2_normalize(weighted[kept])
        active[absorbed] = False
        similarities[kept] = similarities[:, kept] = vectors @ vectors[kept]


def merge_down(groups: Groups, vectors: Floats, n_topics: int) -> Groups:
    """Merge groups until `n_topics` are left, by the embeddings of their documents.

    Words would not do: related groups may share few, and none if their languages differ.
    """
    sums = membership(groups, groups.max() + 1) @ vectors
    merged = groups.copy()
    steps = merges(sums, np.bincount(groups[groups != OUTLIER]))
    for _ in range(len(sums) - n_topics):
        kept, absorbed = next(steps)
        merged[merged == absorbed] = kept
    return renumber(merged)


@dataclass(frozen=True)
class TreeBranch:
    """The topics, LDA topics and labels that were merged into one branch."""

    topics: list[int]
    lda: list[Floats]
    labels: list[Label]


@dataclass(frozen=True)
class Tree:
    branches: list[TreeBranch]
    nearest: dict[int, Label]
    """For a topic, the most similar label on its branch, if any is near."""


def build_tree(
    counts: Floats,
    sizes: Floats,
    models: Sequence[LdaModel],
    labels: Sequence[Label],
    label_counts: Floats,
) -> Tree:
    """Merge the topics, the LDA topics and the task's labels into branches.

    `counts` and `sizes` have a row for each topic. A label that is near no topic stays out.
    """
    idf = class_idf(counts)
    similarities = l2_normalize(counts * idf) @ l2_normalize(label_counts * idf).T
    near_labels = np.flatnonzero(similarities.max(axis=0) >= MIN_LABEL_SIMILARITY)
    lda = np.vstack([model.counts for model in models])
    masses = np.concatenate([model.mixtures.sum(axis=0) for model in models])
    # A label has no documents of its own here, so it joins a branch without changing it.
    all_counts = np.vstack([counts, lda, label_counts[near_labels]])
    steps = merges(
        all_counts * class_idf(all_counts),
        np.concatenate([sizes, masses, np.ones(len(near_labels))]),
    )
    branch_of = np.arange(len(counts) + len(lda) + len(near_labels))
    n_branches = round(len(counts) ** 0.5) if len(counts) >= MIN_TOPICS_TO_GROUP else len(counts)
    # A pair's first row stands for both, so only a branch with a topic has a topic's number.
    while branch_of.max() >= len(counts) or len(np.unique(branch_of)) > n_branches:
        kept, absorbed = next(steps)
        branch_of[branch_of == absorbed] = kept
    topic_branches, lda_branches, label_branches = np.split(
        branch_of, [len(counts), len(counts) + len(lda)]
    )
    branches = [
        TreeBranch(
            np.flatnonzero(topic_branches == branch).tolist(),
            list(lda[lda_branches == branch]),
            [labels[row] for row in near_labels[label_branches == branch]],
        )
        for branch in np.unique(branch_of)
    ]
    same_branch = similarities[:, near_labels] * (topic_branches[:, None] == label_branches)
    rows = np.flatnonzero(same_branch.max(axis=1, initial=0) >= MIN_LABEL_SIMILARITY).tolist()
    return Tree(branches, {row: labels[near_labels[same_branch[row].argmax()]] for row in rows})
