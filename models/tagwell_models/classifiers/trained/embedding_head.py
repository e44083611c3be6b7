"""Scores labels from sentence embeddings: by a linear head, label texts and nearest neighbours."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from more_itertools import chunked
from safetensors.numpy import load_file, save_file

from tagwell_core.hashing import digest
from tagwell_models.arrays import Floats
from tagwell_models.classifiers.trained.neighbours import cosines, dot_products
from tagwell_models.encoders.loading import open_encoder
from tagwell_models.encoders.text_encoder import mean_pool
from tagwell_models.export.base_models import read_spec
from tagwell_models.export.spec import SPEC
from tagwell_models.settings import ModelSettings

FILE = "vectors.safetensors"
BATCH_SIZE = 128
KNN_SHARPNESS = 20
"""The inverse temperature of the k-NN score: how much more a near example counts."""


@dataclass(frozen=True)
class EmbeddingHead:
    """The arrays of one base model. The field names are the keys of its file."""

    directions: Floats
    """Shape `(4, n_labels, dimensions)`.

    The four are the linear head's weights, the embeddings of the labels' names, those of their
    descriptions, and the centroids of their examples.
    """
    bias: Floats
    """The bias of the linear head."""
    memory: Floats
    """The example embeddings for the k-NN score, grouped by label. Every label has some."""
    starts: np.ndarray
    """The first row of `memory` of each label."""

    def features(self, window_vectors: Sequence[Floats]) -> Floats:
        """Return shape `(n_texts, n_labels, n_features)`, given each text's window vectors."""
        return np.concatenate(list(map(self._features, chunked(window_vectors, BATCH_SIZE))))

    def _features(self, window_vectors: Sequence[Floats]) -> Floats:
        means = mean_pool(window_vectors)
        scores = _label_scores(means, self.directions)
        # A page may turn to a topic in only one of its windows.
        best_window_gain = np.zeros_like(scores[:, :2])
        for row, windows in enumerate(window_vectors):
            if len(windows) > 1:
                best = _label_scores(windows, self.directions[:2]).max(axis=0)
                best_window_gain[row] = best - scores[row, :2]
        scores[:, 0] += self.bias
        closeness = np.exp(KNN_SHARPNESS * (cosines(means, self.memory) - 1))
        knn_scores = np.log(np.add.reduceat(closeness, self.starts, axis=1)) / KNN_SHARPNESS
        features: Floats = np.concatenate([scores, best_window_gain, knn_scores[:, None]], axis=1)
        return features.transpose(0, 2, 1)

    def save(self, folder: Path, window: int | None = None) -> None:
        """Store the head, with the window in tokens that its texts were read in."""
        tensors = {field.name: getattr(self, field.name) for field in fields(self)}
        tensors["memory"] = self.memory.astype(np.float16)
        tensors["window"] = np.array([window or 0])
        save_file(tensors, folder / FILE)


def _label_scores(vectors: Floats, directions: Floats) -> Floats:
    """Return shape `(n_vectors, n_directions, n_labels)`."""
    products = dot_products(vectors, directions.reshape(-1, directions.shape[-1]))
    return products.reshape(len(vectors), *directions.shape[:2])


class EmbeddingHeadScorer:
    """Serves an `EmbeddingHead`, on its ONNX export or, if it has none, on PyTorch."""

    def __init__(self, folder: Path, settings: ModelSettings) -> None:
        stored = load_file(folder / FILE)
        # A head of format 1 names no window, and its memory is not on the grid of `cosines`.
        memory: Any = stored["memory"].astype(np.float32 if "window" in stored else np.float64)
        window = int(stored["window"][0]) if "window" in stored else 0
        directions: Any = stored["directions"].astype(np.float64)
        self._model = EmbeddingHead(directions, stored["bias"], memory, stored["starts"])
        if (folder / SPEC).is_file():
            self.encoder = read_spec(folder).identity
            embed_windows = open_encoder(folder, settings).embed_windows
            self._embed_windows = partial(embed_windows, window=window or None)
            return
        import transformers

        from tagwell_models.classifiers.trained.torch_encoder import TorchEncoder
        from tagwell_models.classifiers.trained.torch_inputs import (
            load_pretrained,
            serving_dtype,
            torch_device,
        )

        self.encoder = digest(stored["directions"].tobytes())
        device = torch_device(settings)
        body, tokenizer = load_pretrained(
            transformers.AutoModel, folder, dtype=serving_dtype(device)
        )
        encoder = TorchEncoder(body.to(device), tokenizer, settings.max_tokens)
        self._embed_windows = encoder.eval().embed_windows  # type: ignore[assignment]

    def features(self, texts: Sequence[str]) -> Floats:
        return self.features_and_embeddings(texts)[0]

    def features_and_embeddings(self, texts: Sequence[str]) -> tuple[Floats, Floats]:
        """Return the texts' features and their embeddings, from one pass of the encoder."""
        window_vectors = self._embed_windows(texts)
        return self._model.features(window_vectors), mean_pool(window_vectors)
