"""From a trained model's probabilities to its answer, in which scarce labels give way."""

from collections.abc import Iterable

import msgspec
import numpy as np

from tagwell_models.classifiers.decision import Decider, Scores
from tagwell_models.classifiers.trained.ensemble import Ensemble
from tagwell_models.interface import ModelRef
from tagwell_models.results import Prediction
from tagwell_models.taxonomy.tree import Taxonomy


class RareLabelFallback:
    """A collapsed label is still a candidate, but its ancestor is given as the answer."""

    def __init__(
        self, blend: Ensemble, taxonomy: Taxonomy, card: ModelRef, *, accept: float, parent: float
    ) -> None:
        self._decider = Decider(
            taxonomy, card, accept=accept, parent=parent, multi_label=blend.multi_label
        )
        index = {label_id: i for i, label_id in enumerate(self._decider.ids)}
        # The taxonomy may have merged or retired a label since the model was trained.
        self._used = np.array([bool(taxonomy.current([x])) for x in blend.labels])
        used = [label for label in blend.labels if taxonomy.current([label])]
        self._collapsed = {
            label: now
            for label, ancestor in blend.collapsed.items()
            for now in taxonomy.current([ancestor])
        }
        self._own = np.array([index[taxonomy[x].id] for x in used], dtype=int)
        self._given = np.array(
            [index[self._collapsed.get(x, taxonomy[x].id)] for x in used], dtype=int
        )
        self._merge = np.maximum if blend.multi_label else np.add

    def decide(self, probabilities: Scores) -> Prediction:
        own, given = np.zeros((2, len(self._decider.ids)))
        probabilities = probabilities[self._used].astype(own.dtype)
        self._merge.at(own, self._own, probabilities)
        ranked = self._decider.decide(own)
        if not self._collapsed:
            return ranked
        self._merge.at(given, self._given, probabilities)
        tag = self._decider.decide(given).tag
        stand_ins = {self._collapsed.get(x.id) for x in ranked.candidates}
        vouched = {x.id for x in ranked.tag.labels} if ranked.tag.decision == "accepted" else set()
        if tag.labels and all(x.id in stand_ins - vouched for x in tag.labels):
            tag = msgspec.structs.replace(tag, decision="parent")
        return Prediction(tag, ranked.candidates)

    def known(self, label_ids: Iterable[str]) -> Prediction:
        return self._decider.known(label_ids)

    def abstain(self) -> Prediction:
        return self._decider.abstain()
