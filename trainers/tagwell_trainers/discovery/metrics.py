"""Measures the quality of topics, with no labels to compare them with."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse
from sklearn.metrics import silhouette_score

from tagwell_models.arrays import Floats
from tagwell_trainers.discovery.neighbours import OUTLIER, Groups

MAX_SILHOUETTE_ROWS = 3000


def coherence(counts: sparse.csr_array, terms: Sequence[int]) -> float | None:
    """Return the mean NPMI of pairs of terms: -1 if never in one document, 1 if always together."""
    if len(terms) < 2:
        return None
    present = counts[:, terms].sign()
    joint = (present.T @ present).toarray().astype(np.float64) / counts.shape[0]
    pairs = np.triu_indices(len(terms), 1)
    together = joint[pairs]
    independent = np.outer(joint.diagonal(), joint.diagonal())[pairs]
    with np.errstate(divide="ignore", invalid="ignore"):
        npmi = np.log(together / independent) / -np.log(together)
    return round(float(np.select([together == 0, together == 1], [-1, 1], npmi).mean()), 3)


def diversity(keywords: Sequence[Sequence[str]]) -> float:
    """Return the share of all the topics' keywords that are distinct."""
    all_keywords = [word for words in keywords for word in words]
    return len(set(all_keywords)) / max(1, len(all_keywords))


def silhouette(vectors: Floats, groups: Groups) -> float | None:
    """Return the cosine silhouette of the groups, or None if it is not defined for them."""
    rows = np.flatnonzero(groups != OUTLIER)[:MAX_SILHOUETTE_ROWS]
    if not 1 < len(np.unique(groups[rows])) < len(rows):
        return None
    return float(silhouette_score(vectors[rows], groups[rows], metric="cosine"))
