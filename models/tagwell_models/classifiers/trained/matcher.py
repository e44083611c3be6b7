"""Serves the `country` or `phrases` matcher that a version of format 1 has as a base model."""

from collections.abc import Sequence
from pathlib import Path

import msgspec
import numpy as np

from tagwell_models.arrays import Floats
from tagwell_models.classifiers.zero_shot.classifier import load_classifier
from tagwell_models.registry import read_manifest
from tagwell_models.results import Prediction
from tagwell_models.settings import ModelSettings

LABELS = "labels.json"
MIN_PROBABILITY = 0.002
"""The probability of a label that is not among the matcher's candidates."""


class MatcherScorer:
    """Gives one feature: the log of the matcher's confidence in each label."""

    def __init__(self, folder: Path, settings: ModelSettings) -> None:
        manifest = read_manifest(folder / "manifest.json")
        labels = msgspec.json.decode((folder / LABELS).read_bytes(), type=list[str])
        self._matcher = load_classifier(folder, manifest, settings)
        self._index = {label: i for i, label in enumerate(labels)}

    def features(self, texts: Sequence[str]) -> Floats:
        probabilities = np.zeros((len(texts), len(self._index), 1), dtype=np.float32)
        for row, result in zip(probabilities, self._matcher.predict(texts), strict=True):
            for candidate in result.candidates if isinstance(result, Prediction) else ():
                if candidate.id in self._index:
                    row[self._index[candidate.id]] = candidate.confidence
        log_probabilities: Floats = np.log(probabilities + MIN_PROBABILITY)
        return log_probabilities
