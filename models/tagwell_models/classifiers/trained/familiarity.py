"""Estimates whether a text has one of the labels that a trained model has examples of.

An ensemble picks among those labels even for a text that has none of them. Familiarity says how
far to believe it, from the prior's opinion, the text's nearest examples and the ensemble's own
confidence.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save_file
from scipy.special import expit, logit

from tagwell_models.arrays import Floats
from tagwell_models.classifiers.trained.neighbours import cosines
from tagwell_models.encoders.loading import open_encoder
from tagwell_models.encoders.text_encoder import PAGE_WINDOW, mean_pool
from tagwell_models.export.base_models import read_spec
from tagwell_models.settings import ModelSettings

FOLDER = "familiarity"
FILE = "familiarity.safetensors"
NEIGHBOURS = 5
CONFIDENCE_RANGE = (0.5, 0.999)
"""A lower confidence says no more: a familiar text may have no label, or two that are alike."""


def window_for(multi_label: bool) -> int | None:
    """Return the window that the prior reads in, so that both share one pass of the encoder."""
    return PAGE_WINDOW if multi_label else None


def nearest_cosines(similarities: Floats) -> Floats:
    """Return two columns: each text's highest cosine, and the mean of its highest few."""
    count = min(NEIGHBOURS, similarities.shape[1])
    nearest = np.sort(np.partition(similarities, -count, axis=1)[:, -count:], axis=1)
    return np.column_stack([nearest[:, -1], nearest.mean(axis=1)])


def confidence_logits(probabilities: Floats) -> Floats:
    """Return one column: the logit of the ensemble's highest probability for each text."""
    logits: Floats = logit(probabilities.max(axis=1, keepdims=True).clip(*CONFIDENCE_RANGE))
    return logits


def evidence(features: Floats, weights: Floats) -> Floats:
    """Return the log likelihood ratio of each text's features. The last weight is a bias."""
    ratios: Floats = (features * weights[:-1]).sum(axis=1) + weights[-1]
    return ratios


@dataclass(frozen=True)
class FamiliarityWeights:
    cosines: Floats
    confidence: Floats

    def score(
        self, nearest: Floats, prior_log_odds: Floats, learnt: Floats | None = None
    ) -> Floats:
        """Update the prior's odds by the nearest cosines, and by `learnt` if it is known."""
        log_odds = prior_log_odds + evidence(nearest, self.cosines)
        if learnt is not None:
            log_odds += evidence(confidence_logits(learnt), self.confidence)
        probabilities: Floats = expit(log_odds)
        return probabilities


def save_familiarity(folder: Path, memory: Floats, weights: FamiliarityWeights) -> None:
    tensors: dict[str, np.ndarray] = {
        "memory": memory.astype(np.float16),
        "weights": weights.cosines,
        "confidence": weights.confidence,
    }
    save_file(tensors, folder / FILE)


class FamiliarityScorer:
    """Serves the familiarity of a version, on the frozen encoder in its folder."""

    def __init__(self, folder: Path, settings: ModelSettings, multi_label: bool) -> None:
        stored = load_file(folder / FILE)
        self.encoder_identity = read_spec(folder).identity
        self._encoder = open_encoder(folder, settings)
        self._window = window_for(multi_label)
        self._memory = stored["memory"].astype(np.float32)
        # A version that was stored without these weights goes by the cosines alone.
        confidence = stored.get("confidence", np.zeros(2, dtype=np.float32))
        self._weights = FamiliarityWeights(stored["weights"], confidence)

    def embed(self, texts: Sequence[str]) -> Floats:
        return mean_pool(self._encoder.embed_windows(texts, self._window))

    def nearest(self, embeddings: Floats) -> Floats:
        """Return the texts' `nearest_cosines` among the examples."""
        if not len(self._memory):
            return np.zeros((len(embeddings), 2), dtype=np.float32)
        return nearest_cosines(cosines(embeddings, self._memory))

    def score(
        self, nearest: Floats, prior_log_odds: Floats, learnt: Floats | None = None
    ) -> Floats:
        """Return the probability that each text has a label with examples."""
        if not len(self._memory):
            return np.zeros(len(nearest), dtype=np.float32)
        return self._weights.score(nearest, prior_log_odds, learnt)
