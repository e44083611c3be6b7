"""Runs an ensemble's base models: the cheap ones first, and the others only where those doubt."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from tagwell_models.arrays import Floats
from tagwell_models.classifiers.trained.ensemble import Ensemble, load_scorer
from tagwell_models.classifiers.trained.prior import PRIOR
from tagwell_models.settings import ModelSettings


def margins(probabilities: Floats, multi_label: bool) -> Floats:
    """Return how clear each text's answer is: its best label's lead, or its closest call's."""
    if multi_label:
        return np.asarray(abs(2 * probabilities - 1).min(axis=1))
    ranked = np.partition(probabilities, -2, axis=1)
    return np.asarray(ranked[:, -1] - ranked[:, -2])


class Cascade:
    """Loads the base models of a version, apart from its prior."""

    def __init__(self, folder: Path, ensemble: Ensemble, settings: ModelSettings) -> None:
        self._ensemble = ensemble
        self.scorers = {
            base_model.folder: load_scorer(folder / base_model.folder, base_model.kind, settings)
            for base_model in ensemble.parts
            if base_model.folder != PRIOR
        }

    def probabilities(self, texts: Sequence[str], given: Mapping[str, Floats]) -> Floats:
        """Return shape `(n_texts, n_labels)`. `given` has features that are computed already."""
        ensemble = self._ensemble
        first_stage = ensemble.first_stage or ensemble
        features = self._features(first_stage, texts, given)
        probabilities = first_stage.probabilities(features)
        if first_stage is ensemble:
            return probabilities
        is_unsure = margins(probabilities, ensemble.multi_label) < ensemble.min_margin
        unsure = np.flatnonzero(is_unsure).tolist()
        if unsure:
            given = {name: values[unsure] for name, values in features.items()}
            features = self._features(ensemble, [texts[row] for row in unsure], given)
            probabilities[unsure] = ensemble.probabilities(features)
        return probabilities

    def _features(
        self, stage: Ensemble, texts: Sequence[str], given: Mapping[str, Floats]
    ) -> dict[str, Floats]:
        missing = (part.folder for part in stage.parts if part.folder not in given)
        return {**given, **{name: self.scorers[name].features(texts) for name in missing}}
