"""Estimates whether a text has one of the labels that a trained model has examples of.

An ensemble picks among those labels even for a text that has none of them. Familiarity says how
far to believe it, from the text's nearest examples and from the prior's opinion.
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save_file
from scipy.special import expit

from tagwell_models.arrays import Floats
from tagwell_models.classifiers.trained.neighbours import cosines
from tagwell_models.encoders.loading import open_encoder
from tagwell_models.encoders.text_encoder import PAGE_WINDOW, mean_pool
from tagwell_models.export.base_models import read_spec
from tagwell_models.settings import ModelSettings

FOLDER = "familiarity"
FILE = "familiarity.safetensors"
NEIGHBOURS = 5


def window_for(multi_label: bool) -> int | None:
    """Return the window that the prior reads in, so that both share one pass of the encoder."""
    return PAGE_WINDOW if multi_label else None


def nearest_cosines(similarities: Floats) -> Floats:
    """Return two columns: each text's highest cosine, and the mean of its highest few."""
    count = min(NEIGHBOURS, similarities.shape[1])
    nearest = np.sort(np.partition(similarities, -count, axis=1)[:, -count:], axis=1)
    return np.column_stack([nearest[:, -1], nearest.mean(axis=1)])


def familiarity(nearest: Floats, prior_log_odds: Floats, weights: Floats) -> Floats:
    """Update the prior's odds by the evidence of the nearest cosines. The last weight is a bias."""
    evidence = (nearest * weights[:-1]).sum(axis=1) + weights[-1]
    probabilities: Floats = expit(prior_log_odds + evidence)
    return probabilities


def save_familiarity(folder: Path, memory: Floats, weights: Floats) -> None:
    save_file({"memory": memory.astype(np.float16), "weights": weights}, folder / FILE)


class FamiliarityScorer:
    """Serves the familiarity of a version, on the frozen encoder in its folder."""

    def __init__(self, folder: Path, settings: ModelSettings, multi_label: bool) -> None:
        stored = load_file(folder / FILE)
        self.encoder_identity = read_spec(folder).identity
        self._encoder = open_encoder(folder, settings)
        self._window = window_for(multi_label)
        self._memory = stored["memory"].astype(np.float32)
        self._weights = stored["weights"]

    def embed(self, texts: Sequence[str]) -> Floats:
        return mean_pool(self._encoder.embed_windows(texts, self._window))

    def nearest(self, embeddings: Floats) -> Floats:
        """Return the texts' `nearest_cosines` among the examples."""
        if not len(self._memory):
            return np.zeros((len(embeddings), 2), dtype=np.float32)
        return nearest_cosines(cosines(embeddings, self._memory))

    def score(self, nearest: Floats, prior_log_odds: Floats) -> Floats:
        """Return the probability that each text has a label with examples."""
        if not len(self._memory):
            return np.zeros(len(nearest), dtype=np.float32)
        return familiarity(nearest, prior_log_odds, self._weights)
