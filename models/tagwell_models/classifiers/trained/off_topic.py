"""Recognises the texts that resemble a single-label task's examples with no label.

Such examples have nothing in common but that, so they are no class of the ensemble. A text is
compared with each of them.
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save_file

from tagwell_models.arrays import Floats
from tagwell_models.classifiers.trained.neighbours import cosines
from tagwell_models.encoders.loading import open_encoder
from tagwell_models.encoders.text_encoder import TextEncoder, mean_pool
from tagwell_models.settings import ModelSettings

FOLDER = "off_topic"
FILE = "off_topic.safetensors"
MIN_COSINE = 0.3
MIN_LEAD = 0.03
"""How much nearer a text must be to an off-topic example than to any text that has a label."""
CLEAR_LEAD = 0.1
"""The lead from which a text is off-topic even if the prior is sure of a label."""


def embed(encoder: TextEncoder, texts: Sequence[str]) -> Floats:
    return mean_pool(encoder.embed_windows(texts))


def save_off_topic(folder: Path, *, off_topic: Floats, on_topic: Floats) -> None:
    tensors = {"off_topic": off_topic.astype(np.float16), "on_topic": on_topic.astype(np.float16)}
    save_file(tensors, folder / FILE)


class OffTopicDetector:
    def __init__(self, folder: Path, settings: ModelSettings) -> None:
        stored = load_file(folder / FILE)
        self._encoder = open_encoder(folder, settings)
        self._off_topic = stored["off_topic"].astype(np.float32)
        self._on_topic = stored["on_topic"].astype(np.float32)

    def leads(self, texts: Sequence[str]) -> Floats:
        """Return each text's lead, or 0 if it is near no off-topic example."""
        embeddings = embed(self._encoder, texts)
        off_topic = self._encoder.rescale(cosines(embeddings, self._off_topic).max(axis=1))
        on_topic = self._encoder.rescale(cosines(embeddings, self._on_topic).max(axis=1))
        return np.where(off_topic >= MIN_COSINE, off_topic - on_topic, 0).astype(np.float32)
