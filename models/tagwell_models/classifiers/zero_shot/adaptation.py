"""What a zero-shot version has learnt from unlabelled records, in one view.

It keeps some records' embeddings, with similarities to the labels from which much of the noise
is gone. A new text takes after its nearest records, as far as it is like them at all.
"""

from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file, save_file
from scipy.special import softmax

from tagwell_models.arrays import Floats, Ints
from tagwell_models.classifiers.decision import Scores
from tagwell_models.classifiers.zero_shot.example_head import INT8_SCALE, rounded

FILE = "adapted.safetensors"
NEIGHBOURS = 10
NEIGHBOUR_SHARPNESS = 10
NEIGHBOUR_WEIGHT = 0.85
"""How much of a text's similarities come from its neighbours."""
MAX_RIVAL_SHARE = 0.9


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
    """The cosines at which a text is a stranger, and at which it is familiar. The first row is
    for the last of its nearest records, and the second for their mean."""
    needs_agreement: NDArray[np.bool_]
    """Whether a text is at most as sure of a label as its nearest records are on average.

    Short texts on other subjects, or on none, are often near each other. The mean of such
    neighbours' similarities still has a winner, which their probabilities do not.
    """

    def probabilities(
        self,
        embeddings: Floats,
        similarities: Floats,
        unadapted: Scores,
        activation: Callable[[Floats], Scores],
    ) -> Scores:
        """Move each text's probabilities from `unadapted`, as far as the text is familiar."""
        cosines, rows = nearest(rounded(embeddings - self.mean), self._records)
        weights = softmax(NEIGHBOUR_SHARPNESS * cosines, axis=1)[..., None]
        neighbours = (weights * self.similarities[rows]).sum(axis=1)
        own = similarities - self.bias
        denoised = activation(self._logits(own + NEIGHBOUR_WEIGHT * (neighbours - own)))
        by_last, by_mean = self.closeness
        familiarity = np.interp(cosines.min(axis=1), by_last, [0, 1])
        familiarity *= np.interp(cosines.mean(axis=1), by_mean, [0, 1])
        adapted: Scores = unadapted + familiarity[:, None] * (denoised - unadapted)
        if not self.needs_agreement.all():
            return adapted
        by_record = activation(self._logits(self.similarities[rows.ravel()]))
        agreed = (weights * by_record.reshape(*rows.shape, -1)).sum(axis=1)
        return _limit_confidence(adapted, np.maximum(agreed, unadapted))

    def _logits(self, similarities: NDArray[np.float16] | Floats) -> Floats:
        baseline, inverse_temperature = self.scale
        logits: Floats = inverse_temperature * (similarities.astype(np.float32) - baseline)
        return logits

    @cached_property
    def _records(self) -> Floats:
        return self.memory.astype(np.float32)

    def save(self, folder: Path) -> None:
        save_file({field.name: getattr(self, field.name) for field in fields(self)}, folder / FILE)

    @classmethod
    def load(cls, folder: Path) -> Self | None:
        return cls(**load_file(folder / FILE)) if (folder / FILE).is_file() else None


def _limit_confidence(probabilities: Scores, limits: Scores) -> Scores:
    """Lower each text's best label to its limit, and keep that label first.

    What it loses goes to the other labels up to their own limits, so that a parent stays likely.
    """
    best = probabilities.argmax(axis=1, keepdims=True)
    before = np.take_along_axis(probabilities, best, axis=1)
    after = np.minimum(before, np.take_along_axis(limits, best, axis=1))
    scaled = probabilities * after / np.maximum(before, 1e-12)
    room = (np.minimum(limits, MAX_RIVAL_SHARE * after) - scaled).clip(min=0)
    share = (before - after) / np.maximum(room.sum(axis=1, keepdims=True), 1e-12)
    limited: Scores = scaled + np.minimum(share, 1) * room
    return limited


def nearest(queries: Floats, records: Floats, count: int = NEIGHBOURS) -> tuple[Floats, Ints]:
    """Return the cosines and rows of each query's nearest records. Both are `rounded`."""
    cosines = queries @ records.T / INT8_SCALE**2
    rows = np.sort(np.argpartition(-cosines, count, axis=1)[:, :count], axis=1)
    return np.take_along_axis(cosines, rows, axis=1), rows
