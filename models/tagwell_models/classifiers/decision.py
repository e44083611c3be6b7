"""Turns label probabilities into a task's answer: accept, fall back to a parent, or abstain."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tagwell_models.interface import ModelRef
from tagwell_models.results import Candidate, Decision, Prediction, Reason, ScoredLabel, Tag
from tagwell_models.taxonomy.tree import Taxonomy

MAX_CANDIDATES = 10
Scores = NDArray[np.floating[Any]]


class Decider:
    """Applies a task's thresholds to probabilities, which come in the order of `ids`.

    With single labels each is the probability of that very label, not of one below it, and they add
    up to at most 1. With multiple labels they are independent.
    """

    def __init__(
        self,
        taxonomy: Taxonomy,
        model_ref: ModelRef,
        *,
        accept: float | Scores,
        parent: float,
        multi_label: bool = False,
        prefer_leaves: bool = False,
        pool_subtrees: bool = False,
    ) -> None:
        """`accept` may hold a threshold for each label.

        With `prefer_leaves`, one of multiple labels is given only if none under it is. With
        `pool_subtrees` too, a text with no sure label gets the parent of several likely ones.
        """
        self.ids = [label.id for label in taxonomy]
        self._labels = list(taxonomy)
        self._index = {label_id: i for i, label_id in enumerate(self.ids)}
        self._ancestors = [[self._index[a.id] for a in taxonomy.ancestors(i)] for i in self.ids]
        self._subtrees = [[i] for i in range(len(self.ids))]
        for i, ancestors in enumerate(self._ancestors):
            for ancestor in ancestors:
                self._subtrees[ancestor].append(i)
        self._model_ref = model_ref
        self._accept_thresholds = np.broadcast_to(accept, len(self.ids))
        self._prefer_leaves = prefer_leaves
        self._pool_subtrees = pool_subtrees
        self._parent_threshold = parent
        self._multi_label = multi_label

    def spread(self, probabilities: Mapping[str, float]) -> Scores:
        """Return the array of all labels' probabilities, with zero for those not given."""
        scores = np.zeros(len(self.ids))
        for label_id, probability in probabilities.items():
            scores[self._index[label_id]] = probability
        return scores

    def decide(self, probabilities: Scores) -> Prediction:
        order = np.argsort(-probabilities, kind="stable").tolist()
        choose = self._choose_multi_label if self._multi_label else self._choose_single_label
        decision, chosen = choose(probabilities, order)
        return self._prediction(decision, chosen, probabilities, order)

    def known(self, label_ids: Iterable[str]) -> Prediction:
        """Return the answer for a value whose labels are not in doubt."""
        return self.decide(self.spread(dict.fromkeys(label_ids, 1.0)))

    def abstain(self, reason: Reason) -> Prediction:
        """Return an answer with no labels and no candidates, as junk gets."""
        return self._prediction("abstained", {}, np.zeros(0), [], reason)

    def _choose_single_label(
        self, scores: Scores, order: list[int]
    ) -> tuple[Decision, dict[int, float]]:
        """Choose the likeliest label, or else the nearest subtree that is likely enough."""
        best = order[0]
        if scores[best] > 0 and scores[best] >= self._accept_thresholds[best]:
            return "accepted", {best: scores[best]}
        for node in (best, *self._ancestors[best]):
            subtree = self._subtrees[node]
            mass = scores[subtree].sum() if len(subtree) > 1 else 0
            if mass > 0 and mass >= self._parent_threshold:
                return "parent", {node: mass}
        return "abstained", {}

    def _choose_multi_label(
        self, scores: Scores, order: list[int]
    ) -> tuple[Decision, dict[int, float]]:
        is_accepted = (scores > 0) & (scores >= self._accept_thresholds)
        accepted = {i: scores[i] for i in order if is_accepted[i]}
        if not self._prefer_leaves:
            return ("accepted" if accepted else "abstained"), accepted
        above = {ancestor for i in accepted for ancestor in self._ancestors[i]}
        # A certain label was named by the text itself.
        named = {i for i, score in accepted.items() if score == 1 or len(self._subtrees[i]) == 1}
        chosen = {
            i: score
            for i, score in accepted.items()
            if i in named or (i not in above and score >= self._parent_threshold)
        }
        if not chosen and self._pool_subtrees:
            chosen = self._likely_subtree(scores, order[0])
        return ("accepted" if named else "parent" if chosen else "abstained"), chosen

    def _likely_subtree(self, scores: Scores, best: int) -> dict[int, float]:
        """Return the nearest subtree around the likeliest label in which some label must hold."""
        for node in (best, *self._ancestors[best]):
            subtree = self._subtrees[node]
            any_holds = 1 - np.prod(1 - scores[subtree])
            if len(subtree) > 1 and any_holds >= self._parent_threshold:
                return {node: float(any_holds)}
        return {}

    def _prediction(
        self,
        decision: Decision,
        chosen: dict[int, float],
        scores: Scores,
        order: list[int],
        reason: Reason = "unsure",
    ) -> Prediction:
        ref = self._model_ref
        labels = (
            ScoredLabel(self.ids[i], self._labels[i].name, _rounded(p)) for i, p in chosen.items()
        )
        best = order[:MAX_CANDIDATES]
        likeliest = zip(best, scores[best].tolist(), strict=True)
        why = reason if decision == "abstained" else None
        return Prediction(
            Tag(decision, ref.calibrated, ref.model, ref.taxonomy, tuple(labels), why),
            tuple([Candidate(self.ids[i], _rounded(p)) for i, p in likeliest if p > 0]),
        )


def _rounded(probability: float) -> float:
    return min(1.0, round(float(probability), 4))
