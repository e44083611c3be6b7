"""From a probability for each label to a task's answer: accept, fall back to a parent, abstain."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tagwell_models.interface import ModelRef
from tagwell_models.results import Candidate, Decision, Prediction, ScoredLabel, Tag
from tagwell_models.taxonomy.tree import Taxonomy

CANDIDATES = 10
Scores = NDArray[np.floating[Any]]


class Decider:
    """Probabilities come in the order of `ids`, the taxonomy's labels in use.

    With single labels each is the chance of that very label, not of one below it, and they add up
    to at most 1. With multiple labels each stands by itself.
    """

    def __init__(
        self,
        taxonomy: Taxonomy,
        card: ModelRef,
        *,
        accept: float,
        parent: float,
        multi_label: bool = False,
    ) -> None:
        self.ids = [label.id for label in taxonomy]
        self._labels = list(taxonomy)
        self._index = {label_id: i for i, label_id in enumerate(self.ids)}
        self._above = [[self._index[a.id] for a in taxonomy.ancestors(i)] for i in self.ids]
        self._subtrees = [[i] for i in range(len(self.ids))]
        for i, ancestors in enumerate(self._above):
            for ancestor in ancestors:
                self._subtrees[ancestor].append(i)
        self._card = card
        self._accept = accept
        self._parent = parent
        self._multi_label = multi_label

    def spread(self, probabilities: Mapping[str, float]) -> Scores:
        """The array for a few labels' probabilities."""
        scores = np.zeros(len(self.ids))
        for label_id, probability in probabilities.items():
            scores[self._index[label_id]] = probability
        return scores

    def decide(self, probabilities: Scores) -> Prediction:
        order = np.argsort(-probabilities, kind="stable").tolist()
        choose = self._several if self._multi_label else self._one
        decision, chosen = choose(probabilities, order)
        return self._prediction(decision, chosen, probabilities, order)

    def known(self, label_ids: Iterable[str]) -> Prediction:
        """The answer for a value whose labels are not in doubt."""
        return self.decide(self.spread(dict.fromkeys(label_ids, 1.0)))

    def abstain(self) -> Prediction:
        """The answer for junk, of which no label is likely."""
        return self._prediction("abstained", {}, np.zeros(0), [])

    def _one(self, scores: Scores, order: list[int]) -> tuple[Decision, dict[int, float]]:
        best = order[0]
        if scores[best] > 0 and scores[best] >= self._accept:
            return "accepted", {best: scores[best]}
        for node in (best, *self._above[best]):
            subtree = self._subtrees[node]
            if len(subtree) > 1 and (mass := scores[subtree].sum()) > 0 and mass >= self._parent:
                return "parent", {node: mass}
        return "abstained", {}

    def _several(self, scores: Scores, order: list[int]) -> tuple[Decision, dict[int, float]]:
        sure = {i: scores[i] for i in order if scores[i] > 0 and scores[i] >= self._accept}
        return ("accepted" if sure else "abstained"), sure

    def _prediction(
        self, decision: Decision, chosen: dict[int, float], scores: Scores, order: list[int]
    ) -> Prediction:
        card = self._card
        labels = (
            ScoredLabel(self.ids[i], self._labels[i].name, _short(p)) for i, p in chosen.items()
        )
        likeliest = (i for i in order[:CANDIDATES] if scores[i] > 0)
        return Prediction(
            Tag(decision, card.calibrated, card.model, card.taxonomy, tuple(labels)),
            tuple(Candidate(self.ids[i], _short(scores[i])) for i in likeliest),
        )


def _short(probability: float) -> float:
    return min(1.0, round(float(probability), 4))
