"""Fits an LDA model for each vertical, and combines its topic mixtures with the embeddings."""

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
MAX_FITTED_DOCUMENTS = 2000
MAX_TOPICS = 20
HELD_OUT_ONE_IN = 10
"""One document in this many is held out to measure perplexity."""
FULL_WEIGHT_WORDS = 50
"""With fewer content words, a text's mixture is mostly chance, so it counts for less."""


@dataclass(frozen=True)
class LdaModel:
    """A fitted LDA model of one vertical's rows of the sample."""

    vertical: str | None
    rows: np.ndarray
    mixtures: Floats
    """The topic mixture of each of `rows`."""
    counts: Floats
    """Shape `(n_topics, n_terms)`: how often each topic is expected to have used each term."""
    perplexity: float | None


def fit_verticals(
    counts: sparse.csr_array, verticals: Sequence[str | None], seed: int
) -> list[LdaModel]:
    """Fit a model for each large vertical, and one for all the other documents."""
    largest = Counter(verticals).most_common(MAX_VERTICALS)
    large = {vertical for vertical, size in largest if size >= MIN_DOCUMENTS}
    pooled = np.array([vertical if vertical in large else None for vertical in verticals])
    rows = {vertical: np.flatnonzero(pooled == vertical) for vertical in dict.fromkeys(pooled)}
    return [
        _fit(vertical and str(vertical), own_rows, counts[own_rows], seed)
        for vertical, own_rows in rows.items()
    ]


def combine_with_embeddings(
    vectors: Floats, counts: sparse.csr_array, models: Sequence[LdaModel], weight: float
) -> Floats:
    """Concatenate each embedding with its LDA mixture, mapped into the embedding space.

    Each LDA topic stands for the mean embedding of its documents. So the mixtures of different
    verticals can be compared, and one subject stays one topic.
    """
    mixed = np.zeros_like(vectors)
    for model in models:
        mixed[model.rows] = l2_normalize(
            model.mixtures @ l2_normalize(model.mixtures.T @ vectors[model.rows])
        )
    weight *= min(1, float(np.median(counts.sum(axis=1))) / FULL_WEIGHT_WORDS)
    return l2_normalize(np.hstack([vectors, weight * mixed]))


def _fit(vertical: str | None, rows: np.ndarray, counts: sparse.csr_array, seed: int) -> LdaModel:
    model = LatentDirichletAllocation(
        int(np.clip(len(rows) ** 0.5 / 3, 2, MAX_TOPICS)),
        max_iter=8,
        max_doc_update_iter=30,
        mean_change_tol=0.01,
        random_state=seed,
    )
    # The sample is in the order of its hashes, which is a random one.
    n_held_out = len(rows) // HELD_OUT_ONE_IN
    fitted = counts[n_held_out : n_held_out + MAX_FITTED_DOCUMENTS]
    mixtures = model.fit(fitted).transform(counts).astype(np.float32)
    expected_counts = (model.components_ - model.topic_word_prior_) * len(rows) / fitted.shape[0]
    return LdaModel(
        vertical,
        rows,
        mixtures,
        expected_counts,
        _perplexity(model, counts[: min(n_held_out, MAX_FITTED_DOCUMENTS)]),
    )


def _perplexity(model: LatentDirichletAllocation, counts: sparse.csr_array) -> float | None:
    """Return the held-out perplexity by document completion.

    Every other term of a document is scored under the mixture that the rest gives it.
    scikit-learn's own measure adds the model's prior, which swamps a small held-out set.
    """
    seen = counts.copy()
    hidden = counts.tocoo(copy=True)
    seen.data[1::2] = 0
    hidden.data[::2] = 0
    if not hidden.sum():
        return None
    word_probabilities = model.components_ / model.components_.sum(axis=1, keepdims=True)
    probabilities = (model.transform(seen)[hidden.row] * word_probabilities.T[hidden.col]).sum(
        axis=1
    )
    return round(float(np.exp(-(hidden.data @ np.log(probabilities)) / hidden.sum())), 1)
