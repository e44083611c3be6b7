"""One tree of the topics, the LDA topics and the task's own labels."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tagwell_models.arrays import Floats, l2_normalize
from tagwell_models.taxonomy.tree import Label
from tagwell_trainers.discovery.keywords import rarity
from tagwell_trainers.discovery.lda import Lda
from tagwell_trainers.discovery.merging import merges

MIN_TO_GROUP = 6
ALIKE = 0.2
"""The cosine of c-TF-IDF vectors from which a label is near a topic."""


@dataclass(frozen=True)
class Bough:
    """Rows of each kind that were merged into one."""

    topics: list[int]
    lda: list[Floats]
    labels: list[Label]


@dataclass(frozen=True)
class Tree:
    boughs: list[Bough]
    nearest: dict[int, Label]
    """For a topic, the most alike of the labels on its bough, if any is near."""


def grow(
    counts: Floats,
    sizes: Floats,
    models: Sequence[Lda],
    labels: Sequence[Label],
    label_counts: Floats,
) -> Tree:
    """`counts` and `sizes` have a row for each topic. A label that is near no topic stays out."""
    weights = rarity(counts)
    likeness = l2_normalize(counts * weights) @ l2_normalize(label_counts * weights).T
    near = np.flatnonzero(likeness.max(axis=0) >= ALIKE)
    lda = np.vstack([model.counts for model in models])
    masses = np.concatenate([model.mixes.sum(axis=0) for model in models])
    # A label has no documents of its own here, so it joins a bough without bending it.
    steps = merges(
        np.vstack([counts, lda, label_counts[near]]),
        np.concatenate([sizes, masses, np.ones(len(near))]),
    )
    owner = np.arange(len(counts) + len(lda) + len(near))
    wanted = round(len(counts) ** 0.5) if len(counts) >= MIN_TO_GROUP else len(counts)
    # A pair's first row stands for both, so only a bough with a topic has a topic's number.
    while owner.max() >= len(counts) or len(np.unique(owner)) > wanted:
        kept, gone = next(steps)
        owner[owner == gone] = kept
    of_topics, of_lda, of_labels = np.split(owner, [len(counts), len(counts) + len(lda)])
    boughs = [
        Bough(
            np.flatnonzero(of_topics == bough).tolist(),
            list(lda[of_lda == bough]),
            [labels[row] for row in near[of_labels == bough]],
        )
        for bough in np.unique(owner)
    ]
    alike = likeness[:, near] * (of_topics[:, None] == of_labels)
    rows = np.flatnonzero(alike.max(axis=1, initial=0) >= ALIKE).tolist()
    return Tree(boughs, {row: labels[near[alike[row].argmax()]] for row in rows})
