"""Scores labels from sentence embeddings: by a linear head, label texts and nearest neighbours."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save_file

from tagwell_core.hashing import digest
from tagwell_models.arrays import Floats, l2_normalize
from tagwell_models.encoders.loading import open_encoder
from tagwell_models.encoders.text_encoder import mean_pool
from tagwell_models.export.base_models import read_spec
from tagwell_models.export.spec import SPEC
from tagwell_models.settings import ModelSettings

FILE = "vectors.safetensors"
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
        # One text at a time, since the last bits of a matrix product depend on its shape.
        return np.stack([self._features(windows) for windows in window_vectors])

    def _features(self, windows: Floats) -> Floats:
        mean = l2_normalize(windows.mean(axis=0))
        scores = self.directions @ mean
        # A page may turn to a topic in only one of its windows.
        best_window_gain = (self.directions[:2] @ windows.T).max(axis=-1) - scores[:2]
        scores[0] += self.bias
        knn_scores = np.add.reduceat(np.exp(KNN_SHARPNESS * (self.memory @ mean - 1)), self.starts)
        features: Floats = np.vstack(
            [scores, best_window_gain, np.log(knn_scores) / KNN_SHARPNESS]
        ).T
        return features

    def save(self, folder: Path) -> None:
        tensors = {field.name: getattr(self, field.name) for field in fields(self)}
        save_file({**tensors, "memory": self.memory.astype(np.float16)}, folder / FILE)


class EmbeddingHeadScorer:
    """Serves an `EmbeddingHead`, on its ONNX export or, if it has none, on PyTorch."""

    def __init__(self, folder: Path, settings: ModelSettings) -> None:
        stored = load_file(folder / FILE)
        self._model = EmbeddingHead(**{**stored, "memory": stored["memory"].astype(np.float32)})
        if (folder / SPEC).is_file():
            self.encoder = read_spec(folder).identity
            self._embed_windows = open_encoder(folder, settings).embed_windows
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
