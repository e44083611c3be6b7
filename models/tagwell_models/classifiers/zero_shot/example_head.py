"""The parts that score a label by how much a text resembles its examples, and their files.

The features are a linear score of its TF-IDF vector and, in each view, the cosine to the centroid
of the examples' embeddings and a k-NN score. Each has a column for each label, and a last one that
stands for "none of them".
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import msgspec
import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file, save_file
from scipy import sparse

from tagwell_models.arrays import Floats, NumpyOps, l2_normalize
from tagwell_models.backends.int8_products import Int8Matrix
from tagwell_models.classifiers.zero_shot.lexical import (
    Analyzer,
    Vocabulary,
    character_terms,
    word_terms,
)
from tagwell_models.classifiers.zero_shot.routing import Route, View
from tagwell_models.stemming import stems
from tagwell_models.taxonomy.tree import Taxonomy

SPEC = "examples.json"
LEXICAL_FILE = "terms.safetensors"
DENSE_FILE = "examples.safetensors"
INT8_SCALE = 400
"""Few coordinates of a whitened unit vector reach 127 / 400."""
KNN_SHARPNESS = 15
MIN_KNN_SCORE = -1.0
MAX_TEXTS_AT_ONCE = 128
EPSILON = 1e-6


class Calibration(msgspec.Struct, frozen=True):
    """How the features of one step become probabilities."""

    views: tuple[View, ...]
    weights: tuple[float, ...]
    """They turn the features of `stack_features` into logits."""
    acceptance: tuple[float, ...] = ()
    """With multiple labels, the weights of `acceptance_features`."""


class HeadSpec(msgspec.Struct, frozen=True):
    labels: tuple[str, ...]
    """The labels that have examples."""
    terms: tuple[list[str], ...]
    """The vocabulary of each analyzer."""
    routes: dict[Route, tuple[Calibration, ...]]
    """The steps of each route's cascade. Each has the views of the one before, and more."""
    precisions: tuple[tuple[float, float], ...]
    """Pairs of a threshold and the precision that it gave on held-out examples."""


def analyzers(multi_label: bool) -> tuple[Analyzer, ...]:
    """Return the analyzers of a task. In a page, n-grams would only cost time."""
    return (stems,) if multi_label else (word_terms, character_terms)


@dataclass(frozen=True)
class LexicalHead:
    weights: sparse.csr_array
    """Shape `(n_terms, n_labels + 1)`."""
    bias: Floats

    def features(self, tfidf: sparse.csr_array) -> Floats:
        """Return shape `(n_texts, n_labels + 1, 1)`."""
        scores: Floats = (tfidf @ self.weights).toarray() + self.bias
        return scores[..., None]

    def save(self, folder: Path, vocabularies: Sequence[Vocabulary]) -> None:
        idf = {f"idf.{number}": x.idf for number, x in enumerate(vocabularies)}
        save_file({**_to_arrays(self.weights), **idf, "bias": self.bias}, folder / LEXICAL_FILE)

    @classmethod
    def load(cls, folder: Path, spec: HeadSpec) -> tuple[Self, list[Vocabulary]]:
        stored = load_file(folder / LEXICAL_FILE)
        vocabularies = [Vocabulary(x, stored[f"idf.{n}"]) for n, x in enumerate(spec.terms)]
        return cls(_from_arrays(stored), stored["bias"]), vocabularies


@dataclass(frozen=True)
class DenseHead:
    """The examples in one view, whitened so that what varies within a label counts for less.

    They are rounded to whole numbers, whose products add up exactly. So a text's scores
    don't depend on its batch.
    """

    mean: Floats
    whitening: Floats
    memory: NDArray[np.int8]
    """A row for each example."""
    membership: sparse.csr_array
    """Shape `(n_labels + 1, n_examples)`: how much each example counts for each label."""

    def features(self, embeddings: Floats) -> Floats:
        """Return the centroid and k-NN scores, with shape `(n_texts, n_labels + 1, 2)`."""
        queries = rounded(NumpyOps().similarities(embeddings - self.mean, self.whitening))
        starts = range(0, len(queries), MAX_TEXTS_AT_ONCE)
        knn = np.vstack([self._knn_scores(queries[i : i + MAX_TEXTS_AT_ONCE]) for i in starts])
        return np.stack([queries @ self._centroids.T / INT8_SCALE**2, knn], axis=-1)

    def _knn_scores(self, queries: Floats) -> Floats:
        """Return a soft maximum of the cosines to each label's examples."""
        votes = self._examples.products(queries)
        votes *= KNN_SHARPNESS / INT8_SCALE**2
        totals = (self.membership @ np.exp(votes, out=votes)).T
        floor = np.exp(KNN_SHARPNESS * MIN_KNN_SCORE, dtype=np.float32)
        scores: Floats = np.log(totals + floor) / KNN_SHARPNESS
        return scores

    @cached_property
    def _examples(self) -> Int8Matrix:
        return Int8Matrix(self.memory)

    @cached_property
    def _centroids(self) -> Floats:
        return rounded(self.membership @ self.memory)

    def save(self, folder: Path) -> None:
        arrays: dict[str, NDArray[Any]] = {
            "mean": self.mean,
            "whitening": self.whitening,
            "memory": self.memory,
        }
        save_file({**arrays, **_to_arrays(self.membership)}, folder / DENSE_FILE)

    @classmethod
    def load(cls, folder: Path) -> Self:
        stored = load_file(folder / DENSE_FILE)
        return cls(stored["mean"], stored["whitening"], stored["memory"], _from_arrays(stored))


def stack_features(lexical: Floats, dense: Sequence[Floats]) -> Floats:
    """Join all features along the last axis, after one that marks the column of "none"."""
    is_none = np.zeros_like(lexical)
    is_none[:, -1] = 1
    return np.concatenate([is_none, lexical, *dense], axis=-1)


def acceptance_features(logits: Floats, subtrees: sparse.csr_array) -> Floats:
    """Return what tells whether each label fits a page, whose logits name only its main topic.

    A label counts with all that is under it. The features are its log-odds of being the main
    topic, its logit, which is high for a second topic too, whether it is a parent, and a constant.
    """
    total = np.logaddexp.reduce(logits, axis=1, keepdims=True)
    share = (np.exp(logits - total) @ subtrees)[:, :-1].clip(EPSILON, 1 - EPSILON)
    is_parent = np.broadcast_to(subtrees.sum(axis=0)[:-1] > 1, share.shape)
    features = [np.log(share / (1 - share)), np.log(share) + total, is_parent, np.ones_like(share)]
    return np.stack(features, axis=-1, dtype=np.float32)


def subtree_matrix(labels: Sequence[str], taxonomy: Taxonomy) -> sparse.csr_array:
    """Return a matrix that adds each label's column, and that of "none", to those above it."""
    index = {label: i for i, label in enumerate(labels)}
    matrix = np.eye(len(labels) + 1, dtype=np.float32)
    for label, row in index.items():
        matrix[row, [index[x.id] for x in taxonomy.ancestors(label) if x.id in index]] = 1
    return sparse.csr_array(matrix)


def read_head_spec(folder: Path) -> HeadSpec:
    return msgspec.json.decode((folder / SPEC).read_bytes(), type=HeadSpec)


def rounded(vectors: Floats) -> Floats:
    """Return unit vectors, scaled and rounded to whole numbers that fit a byte."""
    return np.rint(INT8_SCALE * l2_normalize(vectors)).clip(-127, 127)


def _to_arrays(matrix: sparse.csr_array) -> dict[str, NDArray[Any]]:
    arrays = {"values": matrix.data, "columns": matrix.indices, "starts": matrix.indptr}
    return {**arrays, "shape": np.array(matrix.shape)}


def _from_arrays(stored: Mapping[str, NDArray[Any]]) -> sparse.csr_array:
    entries = (stored["values"], stored["columns"], stored["starts"])
    return sparse.csr_array(entries, shape=tuple(stored["shape"]))
