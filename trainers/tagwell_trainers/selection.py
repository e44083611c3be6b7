"""Chooses the texts most worth labelling, by greedy weighted facility location.

A labelled text *covers* each other text by their similarity. Each step takes the text that adds
the most coverage, where a text weighs more if the model doubts it or if many records have it. So
the choice is typical of the doubtful texts, and no two choices are alike.
"""

import heapq
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_array

from tagwell_models.arrays import Floats, l2_normalize
from tagwell_models.results import Prediction

BASE_WEIGHT = 0.25
"""What a text weighs with no doubt at all, since a model can be sure and wrong."""
AGREEMENT_SHARE = 0.5
"""The share of two texts' similarity that depends on their having the same candidates."""
BLOCK_ROWS = 500
NGRAM_RANGE = (3, 4)

Similarities = NDArray[np.float16]
"""Shape `(n_texts, n_texts)`, from 0 to 1. Row `i` says how well text `i` covers each text."""


def doubt(prediction: Prediction, multi_label: bool) -> float:
    """Return how unsure a prediction is, from 0 to 1."""
    confidences = [candidate.confidence for candidate in prediction.candidates]
    if not multi_label:
        best, second = [*confidences, 0.0, 0.0][:2]
        return 1 - (best - second)
    if not prediction.tag.labels:
        return 1
    return max((1 - abs(2 * confidence - 1) for confidence in confidences), default=0)


def importance(doubts: ArrayLike, records: ArrayLike) -> Floats:
    """Return each text's weight, given its doubt and the number of records that have it."""
    return np.asarray(np.multiply(doubts, records) + BASE_WEIGHT, dtype=np.float32)


def semantic_similarities(
    embeddings: Floats, predictions: Sequence[Prediction], labelled: Floats
) -> tuple[Similarities, Floats]:
    """Return the texts' similarities, and how well the `labelled` embeddings cover each already."""
    # What all texts share, such as their trade or a template, does not tell them apart.
    centre = np.concatenate([embeddings, labelled]).mean(axis=0)
    vectors = l2_normalize(embeddings - centre)
    labelled = l2_normalize(labelled - centre)
    profiles = _candidate_profiles(predictions)
    similarities = np.empty((len(vectors), len(vectors)), dtype=np.float16)
    covered = np.empty(len(vectors), dtype=np.float32)
    for start in range(0, len(vectors), BLOCK_ROWS):
        block = slice(start, start + BLOCK_ROWS)
        agreement = (profiles[block] @ profiles.T).toarray()
        cosines = np.maximum(vectors[block] @ vectors.T, 0)
        similarities[block] = cosines * (1 - AGREEMENT_SHARE + AGREEMENT_SHARE * agreement)
        covered[block] = (vectors[block] @ labelled.T).max(axis=1, initial=0)
    np.fill_diagonal(similarities, 1)
    return similarities, covered


def lexical_similarities(
    texts: Sequence[str], labelled: Sequence[str]
) -> tuple[Similarities, Floats]:
    """Return the same from TF-IDF of character n-grams, which needs no model."""
    from sklearn.feature_extraction.text import TfidfVectorizer

    vectorizer = TfidfVectorizer(analyzer="char_wb", ngram_range=NGRAM_RANGE, sublinear_tf=True)
    vectors = vectorizer.fit_transform([*texts, *labelled])
    cosines = (vectors[: len(texts)] @ vectors.T).toarray()
    covered = cosines[:, len(texts) :].max(axis=1, initial=0)
    return cosines[:, : len(texts)].astype(np.float16), covered.astype(np.float32)


def select(similarities: Similarities, covered: Floats, weights: Floats, count: int) -> list[int]:
    """Return the indexes of up to `count` texts, the most useful first."""

    def gain(index: int) -> float:
        return float(np.maximum(similarities[index] - covered, 0) @ weights)

    # A gain can only fall, so a text that still leads after an update is the best of all.
    queue = [(-gain(index), index) for index in range(len(weights))]
    heapq.heapify(queue)
    chosen: list[int] = []
    while queue and len(chosen) < count:
        _, index = heapq.heappop(queue)
        updated = (-gain(index), index)
        if queue and updated > queue[0]:
            heapq.heappush(queue, updated)
        else:
            chosen.append(index)
            covered = np.maximum(covered, similarities[index])
    return chosen


def _candidate_profiles(predictions: Sequence[Prediction]) -> csr_array:
    """Return a unit row for each prediction. Two rows' product is their Bhattacharyya overlap."""
    from sklearn.feature_extraction import DictVectorizer
    from sklearn.preprocessing import normalize

    # Texts with no candidates agree with each other.
    roots = [
        {x.id: x.confidence**0.5 for x in prediction.candidates if x.confidence} or {"": 1.0}
        for prediction in predictions
    ]
    return csr_array(normalize(DictVectorizer(dtype=np.float32).fit_transform(roots)))
