"""Ward's merging of normalised c-TF-IDF vectors, which are computed again after each merge."""

from collections.abc import Iterator

import numpy as np

from tagwell_models.arrays import Floats, l2_normalize
from tagwell_trainers.discovery.keywords import rarity
from tagwell_trainers.discovery.neighbours import NONE, Groups, renumber


def merges(counts: Floats, sizes: np.ndarray) -> Iterator[tuple[int, int]]:
    """Pairs of rows, until one is left. The second joins the first, which then stands for both."""
    weighted, sizes = counts * rarity(counts), sizes.astype(np.float64)
    vectors, alive = l2_normalize(weighted), np.ones(len(sizes), dtype=bool)
    likeness = vectors @ vectors.T
    for _ in range(len(sizes) - 1):
        cost = np.outer(sizes, sizes) / np.add.outer(sizes, sizes) * (1 - likeness)
        cost[~np.triu(np.outer(alive, alive), 1)] = np.inf
        kept, gone = divmod(int(cost.argmin()), len(sizes))
        yield kept, gone
        weighted[kept] += weighted[gone]
        sizes[kept] += sizes[gone]
        vectors[kept], alive[gone] = l2_normalize(weighted[kept]), False
        likeness[kept] = likeness[:, kept] = vectors @ vectors[kept]


def merge_down(groups: Groups, counts: Floats, wanted: int) -> Groups:
    """`counts` has a row for each group."""
    merged, steps = groups.copy(), merges(counts, np.bincount(groups[groups != NONE]))
    for _ in range(len(counts) - wanted):
        kept, gone = next(steps)
        merged[merged == gone] = kept
    return renumber(merged)
