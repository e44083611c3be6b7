"""A trained model: a weighted sum of the features that its base models give for every label.

VERSION/blend.json   the labels, the base models ("parts") and their weights
VERSION/known.json   digests of the examples' texts, with their labels
VERSION/prior/       the zero-shot version that the examples add to
VERSION/familiarity/ the examples' embeddings, which say where the ensemble is to be believed
VERSION/off_topic/   the embeddings of examples that have no label, if the task gives one
VERSION/NAME/        the files of one base model
"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from pkgutil import resolve_name
from typing import Protocol

import msgspec
import numpy as np
from scipy.special import expit, softmax

from tagwell_core.errors import check_format
from tagwell_models.arrays import Floats, Ints
from tagwell_models.settings import ModelSettings

FORMAT = 2
"""Format 1 has no prior, and so has every label of the taxonomy in its ensemble."""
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
    """The labels that have examples."""
    multi_label: bool
    collapsed: dict[str, str]
    """Maps each label with too few examples to the ancestor that is answered for it."""
    parts: tuple[BaseModelRef, ...]
    """The base models."""
    bias: tuple[float, ...]
    rival_weight: float = 0
    """With multiple labels, the weight of the best other label's logit in each label's own."""
    off_topic_share: float = 0.15
    """With one label, the share of texts that are assumed to have none of the taxonomy's."""
    usual_none: float | None = None
    """With one label, the mean probability that the prior gave to none on the examples."""
    prior_errors: tuple[tuple[str, str | None], ...] = ()
    """Each label that the prior favoured on some example, with the other that the example has."""
    allow_codes: bool = False
    """Whether some examples are numbers or codes, which would otherwise be junk."""
    first_stage: "Ensemble | None" = None
    """An ensemble of the cheap base models, which answers the texts that it is sure of."""
    min_margin: float = 0
    """The margin from which the first stage is sure."""

    @property
    def has_prior(self) -> bool:
        return self.format > 1

    def probabilities(self, features: Mapping[str, Floats], bias: Floats | None = None) -> Floats:
        """Return shape `(n_texts, n_labels)`, given the features of each base model by its name."""
        logits = sum(
            np.einsum("tlf,f->tl", features[base_model.folder], base_model.weights)
            for base_model in self.parts
        )
        logits = np.asarray(logits + (np.array(self.bias) if bias is None else bias))
        if self.rival_weight:
            logits += self.rival_weight * np.take_along_axis(logits, rivals(logits), axis=1)
        return activation(logits, self.multi_label)


def rivals(logits: Floats) -> Ints:
    """Return, for each text and label, the other label with the highest logit."""
    best = logits.argmax(axis=1, keepdims=True)
    is_best = np.arange(logits.shape[1]) == best
    second = np.where(is_best, -np.inf, logits).argmax(axis=1, keepdims=True)
    indexes: Ints = np.where(is_best, second, best)
    return indexes


def activation(logits: Floats, multi_label: bool) -> Floats:
    """Turn logits into probabilities: by a sigmoid for multiple labels, else by a softmax."""
    probabilities: Floats = expit(logits) if multi_label else softmax(logits, axis=-1)
    return probabilities.astype(np.float32)


def read_ensemble(folder: Path) -> Ensemble:
    data = (folder / ENSEMBLE_FILE).read_bytes()
    found = msgspec.json.decode(data).get("format")
    if found != 1:
        check_format(found, FORMAT, str(folder / ENSEMBLE_FILE))
    return msgspec.json.decode(data, type=Ensemble)


def load_scorer(folder: Path, kind: str, settings: ModelSettings) -> Scorer:
    scorer: Scorer = resolve_name(SCORERS[kind])(folder, settings)
    return scorer
