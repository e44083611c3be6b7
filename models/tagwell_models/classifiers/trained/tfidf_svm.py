"""A linear model over the TF-IDF of a text's words, word pairs and pieces of words."""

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
CHARACTERS_READ_A_TOKEN = 6
"""Turns the cap on tokens into one on characters, generously."""
PIECES_OF = 300
"""Pieces of words catch typos in short values. In the rest of a page they would only cost time."""

_COUNTS = {"n_features": BUCKETS, "norm": None, "alternate_sign": False, "dtype": np.float32}
_WORDS = {
    n: HashingVectorizer(ngram_range=(1, n), strip_accents="unicode", **_COUNTS) for n in (1, 2)
}
_PIECES = HashingVectorizer(analyzer="char_wb", ngram_range=(3, 5), **_COUNTS)


def count_terms(texts: Sequence[str], settings: ModelSettings, phrase: int) -> sparse.csr_array:
    """Hashed, so a version holds none of the words of its examples."""
    heads = [text[: settings.max_tokens * CHARACTERS_READ_A_TOKEN] for text in texts]
    words = _WORDS[phrase].transform(heads)
    pieces = _PIECES.transform(x[:PIECES_OF] for x in heads)
    counts = sparse.csr_array(sparse.hstack([words, pieces], format="csr"))
    counts.data = 1 + np.log(counts.data)
    return counts


@dataclass(frozen=True)
class TfidfVocabulary:
    buckets: np.ndarray
    """Those that the examples filled, in order."""
    rarity: Floats

    def weigh(self, counts: sparse.csr_array) -> sparse.csr_array:
        weighted = counts[:, self.buckets]
        weighted.data *= self.rarity[weighted.indices]
        split = int(np.searchsorted(self.buckets, BUCKETS))
        halves = (half for half in (weighted[:, :split], weighted[:, split:]) if half.shape[1])
        return sparse.hstack([normalize(half) for half in halves], format="csr") * 0.5**0.5


@dataclass(frozen=True)
class TfidfSvm:
    terms: TfidfVocabulary
    weights: sparse.csr_array
    """Terms by machines."""
    bias: Floats
    machines: np.ndarray
    """Labels by signals: each label's own machine, and in a tree also that of its family."""
    phrase: int
    """The most words of a term."""

    def signals(self, counts: sparse.csr_array) -> Floats:
        margins = (self.terms.weigh(counts) @ self.weights).toarray() + self.bias
        return np.asarray(margins[:, self.machines], dtype=np.float32)

    def save(self, folder: Path) -> None:
        tensors = {
            "buckets": self.terms.buckets,
            "rarity": self.terms.rarity,
            "values": self.weights.data,
            "labels": self.weights.indices,
            "starts": self.weights.indptr,
            "bias": self.bias,
            "machines": self.machines,
            "phrase": np.array([self.phrase]),
        }
        save_file(tensors, folder / FILE)


class TfidfSvmScorer:
    def __init__(self, folder: Path, settings: ModelSettings) -> None:
        stored = load_file(folder / FILE)
        weights = sparse.csr_array(
            (stored["values"], stored["labels"], stored["starts"]),
            shape=(len(stored["buckets"]), len(stored["bias"])),
        )
        terms = TfidfVocabulary(stored["buckets"], stored["rarity"])
        phrase = int(stored["phrase"][0])
        self._model = TfidfSvm(terms, weights, stored["bias"], stored["machines"], phrase)
        self._settings = settings

    def signals(self, texts: Sequence[str]) -> Floats:
        return self._model.signals(count_terms(texts, self._settings, self._model.phrase))
