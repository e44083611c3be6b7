"""Linear SVMs over the TF-IDF of a text's word n-grams and character n-grams."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save_file
from scipy import sparse
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.preprocessing import normalize

from tagwell_models.arrays import Floats
from tagwell_models.settings import ModelSettings

FILE = "words.safetensors"
BUCKETS = 2**20
CHARACTERS_PER_TOKEN = 6
"""A generous figure that turns the limit on tokens into one on characters."""
MAX_CHAR_NGRAM_CHARACTERS = 300
"""Character n-grams catch typos in short values. Further into a page they only cost time."""

_HASHING_OPTIONS = {
    "n_features": BUCKETS,
    "norm": None,
    "alternate_sign": False,
    "dtype": np.float32,
}
_WORD_VECTORIZERS = {
    n: HashingVectorizer(ngram_range=(1, n), strip_accents="unicode", **_HASHING_OPTIONS)
    for n in (1, 2)
}
_CHAR_VECTORIZER = HashingVectorizer(analyzer="char_wb", ngram_range=(3, 5), **_HASHING_OPTIONS)


def count_terms(texts: Sequence[str], settings: ModelSettings, max_ngram: int) -> sparse.csr_array:
    """Return sublinear counts of word n-grams, then of character n-grams.

    The terms are hashed, so a version holds none of the words of its examples.
    """
    truncated = [text[: settings.max_tokens * CHARACTERS_PER_TOKEN] for text in texts]
    words = _WORD_VECTORIZERS[max_ngram].transform(truncated)
    characters = _CHAR_VECTORIZER.transform(text[:MAX_CHAR_NGRAM_CHARACTERS] for text in truncated)
    counts = sparse.csr_array(sparse.hstack([words, characters], format="csr"))
    counts.data = 1 + np.log(counts.data)
    return counts


@dataclass(frozen=True)
class TfidfVocabulary:
    buckets: np.ndarray
    """The hash buckets that the training examples filled, in order."""
    idf: Floats

    def transform(self, counts: sparse.csr_array) -> sparse.csr_array:
        """Return TF-IDF rows of length 1, in which words and characters weigh the same."""
        weighted = counts[:, self.buckets]
        weighted.data *= self.idf[weighted.indices]
        first_char_column = int(np.searchsorted(self.buckets, BUCKETS))
        halves = (
            half
            for half in (weighted[:, :first_char_column], weighted[:, first_char_column:])
            if half.shape[1]
        )
        return sparse.hstack([normalize(half) for half in halves], format="csr") * 0.5**0.5


@dataclass(frozen=True)
class TfidfSvm:
    """Linear scores of TF-IDF: one-versus-rest SVMs, and cosines to the labels' prototypes."""

    vocabulary: TfidfVocabulary
    weights: sparse.csr_array
    """Shape `(n_terms, n_scores)`."""
    bias: Floats
    columns: np.ndarray
    """Shape `(n_labels, n_features)`: the columns of `weights` that are each label's features."""
    max_ngram: int
    """The most words in one term."""

    def features(self, counts: sparse.csr_array) -> Floats:
        """Return the scores, with shape `(n_texts, n_labels, n_features)`."""
        scores = (self.vocabulary.transform(counts) @ self.weights).toarray() + self.bias
        return np.asarray(scores[:, self.columns], dtype=np.float32)

    def save(self, folder: Path) -> None:
        tensors = {
            "buckets": self.vocabulary.buckets,
            "rarity": self.vocabulary.idf,
            "values": self.weights.data,
            "labels": self.weights.indices,
            "starts": self.weights.indptr,
            "bias": self.bias,
            "machines": np.ascontiguousarray(self.columns),
            "phrase": np.array([self.max_ngram]),
        }
        save_file(tensors, folder / FILE)


class TfidfSvmScorer:
    def __init__(self, folder: Path, settings: ModelSettings) -> None:
        stored = load_file(folder / FILE)
        weights = sparse.csr_array(
            (stored["values"], stored["labels"], stored["starts"]),
            shape=(len(stored["buckets"]), len(stored["bias"])),
        )
        vocabulary = TfidfVocabulary(stored["buckets"], stored["rarity"])
        max_ngram = int(stored["phrase"][0])
        self._model = TfidfSvm(vocabulary, weights, stored["bias"], stored["machines"], max_ngram)
        self._settings = settings

    def features(self, texts: Sequence[str]) -> Floats:
        return self._model.features(count_terms(texts, self._settings, self._model.max_ngram))
