"""Signals from an encoder's vectors: a linear head, the labels' own texts, and near examples."""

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
SHARPNESS = 20
"""How much more a near example counts than a far one."""


@dataclass(frozen=True)
class EmbeddingHead:
    directions: Floats
    """Signals by labels by dimensions. The first is the head."""
    bias: Floats
    """The head's."""
    memory: Floats
    """The vectors of examples, label after label. Every label has some."""
    starts: np.ndarray
    """Where each label's are."""

    def signals(self, pages: Sequence[Floats]) -> Floats:
        # One text at a time, since the last bits of a matrix product depend on its shape.
        return np.stack([self._signals(windows) for windows in pages])

    def _signals(self, windows: Floats) -> Floats:
        mean = l2_normalize(windows.mean(axis=0))
        linear = self.directions @ mean
        # A page may turn to a topic in only one of its windows.
        strongest = (self.directions[:2] @ windows.T).max(axis=-1) - linear[:2]
        linear[0] += self.bias
        nearness = np.add.reduceat(np.exp(SHARPNESS * (self.memory @ mean - 1)), self.starts)
        found: Floats = np.vstack([linear, strongest, np.log(nearness) / SHARPNESS]).T
        return found

    def save(self, folder: Path) -> None:
        tensors = {field.name: getattr(self, field.name) for field in fields(self)}
        save_file({**tensors, "memory": self.memory.astype(np.float16)}, folder / FILE)


class EmbeddingHeadScorer:
    def __init__(self, folder: Path, settings: ModelSettings) -> None:
        stored = load_file(folder / FILE)
        self._model = EmbeddingHead(**{**stored, "memory": stored["memory"].astype(np.float32)})
        if (folder / SPEC).is_file():
            self.encoder = read_spec(folder).identity
            self._windows = open_encoder(folder, settings).embed_windows
            return
        import transformers

        from tagwell_models.classifiers.trained.torch_encoder import TorchEncoder
        from tagwell_models.classifiers.trained.torch_inputs import (
            load_pretrained,
            serving_type,
            torch_device,
        )

        self.encoder = digest(stored["directions"].tobytes())
        device = torch_device(settings)
        body, tokenizer = load_pretrained(
            transformers.AutoModel, folder, dtype=serving_type(device)
        )
        encoder = TorchEncoder(body.to(device), tokenizer, settings.max_tokens)
        self._windows = encoder.eval().windows  # type: ignore[assignment]

    def signals(self, texts: Sequence[str]) -> Floats:
        return self.read(texts)[0]

    def read(self, texts: Sequence[str]) -> tuple[Floats, Floats]:
        """The texts' signals and their embeddings."""
        pages = self._windows(texts)
        return self._model.signals(pages), mean_pool(pages)
