"""The heads of a version's added labels, and the folder that holds them.

VERSION/taxonomy.json         what the base model was built for
VERSION/added/taxonomy.json   what the version answers in
VERSION/added/heads.json
VERSION/added/IDENTITY/       each encoder that a head reads
"""

from collections.abc import Sequence
from pathlib import Path

import msgspec
import numpy as np

from tagwell_core.errors import check_format
from tagwell_models.arrays import Floats
from tagwell_models.registry import ADDED_LABELS

FORMAT = 1
HEADS = "heads.json"
MAX_ESTIMATE_ERROR = 0.1
"""How far a student's embedding may understate a page's cosine to a centroid."""


class HeadEncoder(msgspec.Struct, frozen=True):
    """How the texts that a head was fitted on were embedded."""

    identity: str
    """The identity of the encoder's export, which also names its folder."""
    max_tokens: int
    languages: tuple[str, ...] | None
    """The languages that it reads, or None for any."""


class LabelHead(msgspec.Struct, frozen=True, kw_only=True):
    """A one-vs-rest logistic regression on a text's embedding."""

    label: str
    encoder: HeadEncoder
    weights: list[float]
    bias: float
    threshold: float
    centroid: list[float]
    min_similarity: float
    """The cosine to `centroid` below which a text is unlike any that the head was fitted on."""
    unsure_below: float | None = None
    """If set, the head was fitted only on texts with no label this sure, and applies to those."""
    generation: int = 0
    """Heads that were added together share this number. A later one has the last word."""


class HeadsFile(msgspec.Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    heads: list[LabelHead]


class HeadScorer:
    """Scores embeddings with several heads that read the same encoder."""

    def __init__(self, heads: Sequence[LabelHead]) -> None:
        self.heads = heads
        self._weights = np.array([head.weights for head in heads])
        self._biases = np.array([head.bias for head in heads])
        self._centroids = np.array([head.centroid for head in heads])
        self._min_similarities = np.array([head.min_similarity for head in heads])

    def may_apply(self, estimate: Floats) -> bool:
        """Say whether a page may be near enough to any head, given a student's embedding of it."""
        cosines = self._centroids @ estimate
        return bool((cosines + MAX_ESTIMATE_ERROR >= self._min_similarities).any())

    def probabilities(self, embeddings: Floats) -> Floats:
        """Return shape `(n_texts, n_heads)`."""
        logits = embeddings @ self._weights.T + self._biases
        is_near = embeddings @ self._centroids.T >= self._min_similarities
        probabilities: Floats = is_near * np.exp(-np.logaddexp(0, -logits))
        return probabilities


def read_heads(version: Path) -> list[LabelHead]:
    """Read the heads of the version in this folder. Most versions have none."""
    path = version / ADDED_LABELS / HEADS
    if not path.is_file():
        return []
    stored = msgspec.json.decode(path.read_bytes(), type=dict[str, object])
    check_format(stored.get("format"), FORMAT, str(path))
    return msgspec.convert(stored, HeadsFile).heads
