"""What a zero-shot version has learnt from unlabelled records, in one view.

It keeps some records' embeddings, with similarities to the labels from which much of the noise
is gone. A new text takes after its nearest records, as far as it is like them at all.
"""

from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file, save_file
from scipy.special import softmax

from tagwell_models.arrays import Floats, Ints
from tagwell_models.classifiers.zero_shot.example_head import INT8_SCALE, rounded

FILE = "adapted.safetensors"
NEIGHBOURS = 10
NEIGHBOUR_SHARPNESS = 10
NEIGHBOUR_WEIGHT = 0.85
"""How much of a text's similarities come from its neighbours."""


@dataclass(frozen=True)
class Adaptation:
    mean: Floats
    memory: NDArray[np.int8]
    """The records' embeddings less `mean`, as `rounded` gives them."""
    similarities: NDArray[np.float16]
    """Shape `(n_records, n_labels)`."""
    bias: Floats
    """How much more than others each label resembles the records that it does not fit."""
    scale: Floats
    """The similarity at which a label is as likely as none, and the inverse temperature."""
    closeness: Floats
    """A text is a stranger if the last of its nearest records is as far as the first cosine,
    and is familiar from the second. The very nearest would often be mere copies."""

    def logits(self, embeddings: Floats, similarities: Floats) -> tuple[Floats, Floats]:
        """Return each text's logits, and how familiar it is, from 0 to 1."""
        cosines, rows = nearest(rounded(embeddings - self.mean), self._records)
        weights = softmax(NEIGHBOUR_SHARPNESS * cosines, axis=1)
        neighbours = (weights[..., None] * self.similarities[rows]).sum(axis=1)
        own = similarities - self.bias
        baseline, inverse_temperature = self.scale
        logits = inverse_temperature * (own + NEIGHBOUR_WEIGHT * (neighbours - own) - baseline)
        return logits, np.interp(cosines.min(axis=1), self.closeness, [0, 1]).astype(np.float32)

    @cached_property
    def _records(self) -> Floats:
        return self.memory.astype(np.float32)

    def save(self, folder: Path) -> None:
        save_file({field.name: getattr(self, field.name) for field in fields(self)}, folder / FILE)

    @classmethod
    def load(cls, folder: Path) -> Self | None:
        return cls(**load_file(folder / FILE)) if (folder / FILE).is_file() else None


def nearest(queries: Floats, records: Floats, count: int = NEIGHBOURS) -> tuple[Floats, Ints]:
    """Return the cosines and rows of each query's nearest records. Both are `rounded`."""
    cosines = queries @ records.T / INT8_SCALE**2
    rows = np.sort(np.argpartition(-cosines, count, axis=1)[:, :count], axis=1)
    return np.take_along_axis(cosines, rows, axis=1), rows
