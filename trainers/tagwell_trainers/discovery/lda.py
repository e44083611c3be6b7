"""An LDA model for each vertical, whose topic mix is joined to the sentence embedding."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from sklearn.decomposition import LatentDirichletAllocation

from tagwell_models.arrays import Floats, l2_normalize

MIN_DOCUMENTS = 100
MAX_VERTICALS = 20
"""The smaller verticals share one model."""
MAX_FITTED = 2000
MAX_TOPICS = 20
HELD_OUT = 10
"""One document in this many."""
FULL_LENGTH = 50
"""Content words. The mix of a shorter text is mostly chance, so it counts for less."""


@dataclass(frozen=True)
class Lda:
    vertical: str | None
    rows: np.ndarray
    mixes: Floats
    """Of `rows`."""
    counts: Floats
    """Topics by terms: how often each topic is expected to have used each."""
    perplexity: float | None


def fit_verticals(
    counts: sparse.csr_array, verticals: Sequence[str | None], seed: int
) -> list[Lda]:
    largest = Counter(verticals).most_common(MAX_VERTICALS)
    own = {vertical for vertical, size in largest if size >= MIN_DOCUMENTS}
    pooled = np.array([vertical if vertical in own else None for vertical in verticals])
    rows = {vertical: np.flatnonzero(pooled == vertical) for vertical in dict.fromkeys(pooled)}
    return [_fit(vertical and str(vertical), at, counts[at], seed) for vertical, at in rows.items()]


def join(vectors: Floats, counts: sparse.csr_array, models: Sequence[Lda], weight: float) -> Floats:
    """Each LDA topic stands for the mean embedding of its documents.

    So the mixes of different verticals can be compared, and one subject stays one topic.
    """
    mixed = np.zeros_like(vectors)
    for model in models:
        mixed[model.rows] = l2_normalize(
            model.mixes @ l2_normalize(model.mixes.T @ vectors[model.rows])
        )
    weight *= min(1, float(np.median(counts.sum(axis=1))) / FULL_LENGTH)
    return l2_normalize(np.hstack([vectors, weight * mixed]))


def _fit(vertical: str | None, rows: np.ndarray, counts: sparse.csr_array, seed: int) -> Lda:
    model = LatentDirichletAllocation(
        int(np.clip(len(rows) ** 0.5 / 3, 2, MAX_TOPICS)),
        max_iter=8,
        max_doc_update_iter=30,
        mean_change_tol=0.01,
        random_state=seed,
    )
    # The sample is in the order of its hashes, which is a random one.
    held = len(rows) // HELD_OUT
    fitted = counts[held : held + MAX_FITTED]
    mixes = model.fit(fitted).transform(counts).astype(np.float32)
    used = (model.components_ - model.topic_word_prior_) * len(rows) / fitted.shape[0]
    return Lda(vertical, rows, mixes, used, _perplexity(model, counts[: min(held, MAX_FITTED)]))


def _perplexity(model: LatentDirichletAllocation, counts: sparse.csr_array) -> float | None:
    """Of every other term of each held-out document, under the mix that the rest gives it.

    scikit-learn's own adds the model's prior, which swamps a small held-out set.
    """
    seen, hidden = counts.copy(), counts.tocoo(copy=True)
    seen.data[1::2], hidden.data[::2] = 0, 0
    if not hidden.sum():
        return None
    words = model.components_ / model.components_.sum(axis=1, keepdims=True)
    chances = (model.transform(seen)[hidden.row] * words.T[hidden.col]).sum(axis=1)
    return round(float(np.exp(-(hidden.data @ np.log(chances)) / hidden.sum())), 1)
