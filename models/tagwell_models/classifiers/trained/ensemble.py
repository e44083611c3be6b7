"""A trained model: a weighted sum of the features that its base models give for every label.

VERSION/blend.json   the labels, the base models ("parts") and their weights
VERSION/known.json   digests of the examples' texts, with their labels
VERSION/NAME/        the files of one base model
"""

from collections.abc import Sequence
from pathlib import Path
from pkgutil import resolve_name
from typing import Protocol

import msgspec
import numpy as np
from scipy.special import expit, softmax

from tagwell_core.errors import check_format
from tagwell_models.arrays import Floats
from tagwell_models.settings import ModelSettings

FORMAT = 1
ENSEMBLE_FILE = "blend.json"
SCORERS = {
    "words": "tagwell_models.classifiers.trained.tfidf_svm:TfidfSvmScorer",
    "vectors": "tagwell_models.classifiers.trained.embedding_head:EmbeddingHeadScorer",
    "matcher": "tagwell_models.classifiers.trained.matcher:MatcherScorer",
    "decoder": "tagwell_models.classifiers.trained.decoder:load_decoder",
    "seq2seq": "tagwell_models.classifiers.trained.seq2seq:load_seq2seq",
}
"""The loader of each kind of base model: `load(folder, settings) -> Scorer`, imported on use."""


class Scorer(Protocol):
    """A base model, as it is served."""

    def features(self, texts: Sequence[str]) -> Floats:
        """Return shape `(n_texts, n_labels, n_features)`. No text affects another's features."""


class BaseModelRef(msgspec.Struct, frozen=True):
    """A base model's place in an ensemble."""

    folder: str
    kind: str
    weights: tuple[float, ...]
    """The weight of each of its features."""


class Ensemble(msgspec.Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    labels: tuple[str, ...]
    multi_label: bool
    collapsed: dict[str, str]
    """Maps each label with too few examples to the ancestor that is answered for it."""
    parts: tuple[BaseModelRef, ...]
    """The base models."""
    bias: tuple[float, ...]

    def probabilities(self, features: Sequence[Floats], bias: Floats | None = None) -> Floats:
        """Return shape `(n_texts, n_labels)`, given the features of each base model."""
        pairs = zip(self.parts, features, strict=True)
        logits = sum((values * base_model.weights).sum(axis=-1) for base_model, values in pairs)
        return activation(
            logits + (np.array(self.bias) if bias is None else bias), self.multi_label
        )


def activation(logits: Floats, multi_label: bool) -> Floats:
    """Turn logits into probabilities: by a sigmoid for multiple labels, else by a softmax."""
    probabilities: Floats = expit(logits) if multi_label else softmax(logits, axis=-1)
    return probabilities.astype(np.float32)


def read_ensemble(folder: Path) -> Ensemble:
    data = (folder / ENSEMBLE_FILE).read_bytes()
    check_format(msgspec.json.decode(data).get("format"), FORMAT, str(folder / ENSEMBLE_FILE))
    return msgspec.json.decode(data, type=Ensemble)


def load_scorer(folder: Path, kind: str, settings: ModelSettings) -> Scorer:
    scorer: Scorer = resolve_name(SCORERS[kind])(folder, settings)
    return scorer
