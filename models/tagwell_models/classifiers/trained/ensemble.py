"""A trained model: parts that each give signals for every label, and the weights that join them.

VERSION/blend.json   the labels, the parts and their weights
VERSION/known.json   digests of the examples' texts, with their labels
VERSION/PART/        the files of one part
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
"""Each is `load(folder, settings) -> Scorer`, imported only for a part that needs it."""


class Scorer(Protocol):
    def signals(self, texts: Sequence[str]) -> Floats:
        """Texts by labels by signals. No text's signals depend on the other texts."""


class BaseModelRef(msgspec.Struct, frozen=True):
    folder: str
    kind: str
    weights: tuple[float, ...]
    """One for each signal."""


class Ensemble(msgspec.Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    labels: tuple[str, ...]
    multi_label: bool
    collapsed: dict[str, str]
    """Each label with too few examples, and the ancestor that answers for it."""
    parts: tuple[BaseModelRef, ...]
    bias: tuple[float, ...]

    def probabilities(self, signals: Sequence[Floats], bias: Floats | None = None) -> Floats:
        """Texts by labels, from the signals of each part."""
        pairs = zip(self.parts, signals, strict=True)
        logits = sum((found * part.weights).sum(axis=-1) for part, found in pairs)
        return activation(
            logits + (np.array(self.bias) if bias is None else bias), self.multi_label
        )


def activation(logits: Floats, multi_label: bool) -> Floats:
    probabilities: Floats = expit(logits) if multi_label else softmax(logits, axis=-1)
    return probabilities.astype(np.float32)


def read_ensemble(folder: Path) -> Ensemble:
    data = (folder / ENSEMBLE_FILE).read_bytes()
    check_format(msgspec.json.decode(data).get("format"), FORMAT, str(folder / ENSEMBLE_FILE))
    return msgspec.json.decode(data, type=Ensemble)


def load_scorer(folder: Path, kind: str, settings: ModelSettings) -> Scorer:
    scorer: Scorer = resolve_name(SCORERS[kind])(folder, settings)
    return scorer
