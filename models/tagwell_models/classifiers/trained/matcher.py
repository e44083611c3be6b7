"""A task's day-one matcher as a part, so training keeps what it knows of countries or ranks."""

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
FLOOR = 0.002
"""The chance of a label that the matcher did not name."""


class MatcherScorer:
    def __init__(self, folder: Path, settings: ModelSettings) -> None:
        manifest = read_manifest(folder / "manifest.json")
        labels = msgspec.json.decode((folder / LABELS).read_bytes(), type=list[str])
        self._matcher = load_classifier(folder, manifest, settings)
        self._index = {label: i for i, label in enumerate(labels)}

    def signals(self, texts: Sequence[str]) -> Floats:
        chances = np.zeros((len(texts), len(self._index), 1), dtype=np.float32)
        for row, result in zip(chances, self._matcher.predict(texts), strict=True):
            for candidate in result.candidates if isinstance(result, Prediction) else ():
                if candidate.id in self._index:
                    row[self._index[candidate.id]] = candidate.confidence
        logs: Floats = np.log(chances + FLOOR)
        return logs
