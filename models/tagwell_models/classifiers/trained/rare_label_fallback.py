"""Turns a trained model's probabilities into a prediction.

A label with too few examples is "collapsed": an ancestor is answered in its place.
"""

from collections.abc import Iterable

import msgspec
import numpy as np

from tagwell_models.classifiers.decision import Decider, Scores
from tagwell_models.classifiers.trained.ensemble import Ensemble
from tagwell_models.interface import ModelRef
from tagwell_models.results import Prediction, Reason
from tagwell_models.taxonomy.tree import Taxonomy


class RareLabelFallback:
    """Decides as `Decider` does, but answers a collapsed label with its ancestor.

    The collapsed label is still listed among the candidates.
    """

    def __init__(
        self,
        ensemble: Ensemble,
        taxonomy: Taxonomy,
        model: ModelRef,
        *,
        accept: float,
        parent: float,
    ) -> None:
        self._decider = Decider(
            taxonomy, model, accept=accept, parent=parent, multi_label=ensemble.multi_label
        )
        index = {label_id: i for i, label_id in enumerate(self._decider.ids)}
        # The taxonomy may have merged or retired a label since the model was trained.
        self._is_current = np.array([bool(taxonomy.current([label])) for label in ensemble.labels])
        current_labels = [label for label in ensemble.labels if taxonomy.current([label])]
        self._collapsed = {
            label: current
            for label, ancestor in ensemble.collapsed.items()
            for current in taxonomy.current([ancestor])
        }
        self._own_indexes = np.array(
            [index[taxonomy[label].id] for label in current_labels], dtype=int
        )
        self._answer_indexes = np.array(
            [index[self._collapsed.get(label, taxonomy[label].id)] for label in current_labels],
            dtype=int,
        )
        self._merge = np.maximum if ensemble.multi_label else np.add

    def decide(self, probabilities: Scores) -> Prediction:
        """Rank the model's own labels as candidates, and choose the answer after collapsing."""
        own_scores = np.zeros(len(self._decider.ids))
        collapsed_scores = np.zeros(len(self._decider.ids))
        probabilities = probabilities[self._is_current].astype(own_scores.dtype)
        self._merge.at(own_scores, self._own_indexes, probabilities)
        ranked = self._decider.decide(own_scores)
        if not self._collapsed:
            return ranked
        self._merge.at(collapsed_scores, self._answer_indexes, probabilities)
        tag = self._decider.decide(collapsed_scores).tag
        fallbacks = {self._collapsed.get(label.id) for label in ranked.candidates}
        accepted = (
            {label.id for label in ranked.tag.labels}
            if ranked.tag.decision == "accepted"
            else set()
        )
        if tag.labels and all(label.id in fallbacks - accepted for label in tag.labels):
            tag = msgspec.structs.replace(tag, decision="parent")
        return Prediction(tag, ranked.candidates)

    def known(self, label_ids: Iterable[str]) -> Prediction:
        return self._decider.known(label_ids)

    def abstain(self, reason: Reason) -> Prediction:
        return self._decider.abstain(reason)
