"""What a topic is about, in words: by c-TF-IDF, and by nearness to its centre (as in Top2Vec)."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy import sparse

from tagwell_models.arrays import Floats, l2_normalize
from tagwell_trainers.discovery.neighbours import NONE, Groups

KEYWORDS = 10
CANDIDATES = 40
"""Of each topic's words, this many are embedded."""


def membership(groups: Groups, count: int) -> sparse.csr_array:
    """Groups by documents."""
    rows = np.flatnonzero(groups != NONE)
    ones = np.ones(len(rows), dtype=np.float32)
    return sparse.csr_array((ones, (groups[rows], rows)), shape=(count, len(groups)))


def group_counts(counts: sparse.csr_array, groups: Groups, count: int) -> Floats:
    """Groups by terms. A text's repeats are damped, or one long page would speak for its topic."""
    found: Floats = (membership(groups, count) @ counts.log1p()).toarray()
    return found


def rarity(counts: Floats) -> Floats:
    """The IDF of c-TF-IDF: log(1 + the terms of an average group / the term's count in all)."""
    found: Floats = np.log1p(counts.sum(axis=1).mean() / np.maximum(counts.sum(axis=0), 1))
    return found


def best_terms(weights: Floats, count: int = KEYWORDS) -> list[int]:
    return [int(i) for i in np.argsort(-weights, kind="stable")[:count] if weights[i] > 0]


def central_words(
    weights: Floats,
    words: Sequence[str],
    centres: Floats,
    embed: Callable[[Sequence[str]], Floats],
) -> list[list[str]]:
    """Of the words that mark any topic, those of each topic's own that lie nearest its centre."""
    terms = sorted({term for row in weights for term in best_terms(row, CANDIDATES)})
    if not terms:
        return [[] for _ in centres]
    likeness = l2_normalize(centres) @ embed([words[term] for term in terms]).T
    used = (1 + likeness) * (weights[:, terms] > 0)
    return [[words[terms[i]] for i in best_terms(row)] for row in used]
