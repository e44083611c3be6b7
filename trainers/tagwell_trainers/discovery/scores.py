"""How good topics are, with no labels to compare them with."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse
from sklearn.metrics import silhouette_score

from tagwell_models.arrays import Floats
from tagwell_trainers.discovery.neighbours import NONE, Groups

MAX_COMPARED = 3000


def coherence(counts: sparse.csr_array, terms: Sequence[int]) -> float | None:
    """The mean NPMI of pairs of terms: -1 if never in one document, 1 if always together."""
    if len(terms) < 2:
        return None
    present = counts[:, terms].sign()
    joint = (present.T @ present).toarray().astype(np.float64) / counts.shape[0]
    pairs = np.triu_indices(len(terms), 1)
    both, apart = joint[pairs], np.outer(joint.diagonal(), joint.diagonal())[pairs]
    with np.errstate(divide="ignore", invalid="ignore"):
        npmi = np.log(both / apart) / -np.log(both)
    return round(float(np.select([both == 0, both == 1], [-1, 1], npmi).mean()), 3)


def diversity(keywords: Sequence[Sequence[str]]) -> float:
    """The share of all the topics' keywords that differ."""
    every = [word for words in keywords for word in words]
    return len(set(every)) / max(1, len(every))


def silhouette(vectors: Floats, groups: Groups) -> float | None:
    rows = np.flatnonzero(groups != NONE)[:MAX_COMPARED]
    if not 1 < len(np.unique(groups[rows])) < len(rows):
        return None
    return float(silhouette_score(vectors[rows], groups[rows], metric="cosine"))
