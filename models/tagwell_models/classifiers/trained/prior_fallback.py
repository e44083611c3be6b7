"""Decides whose answer a text gets: the trained ensemble's or the zero-shot prior's."""

import msgspec

from tagwell_models.arrays import Floats
from tagwell_models.classifiers.decision import Decider
from tagwell_models.classifiers.trained.ensemble import Ensemble
from tagwell_models.classifiers.trained.prior import Interpolation
from tagwell_models.classifiers.trained.rare_label_fallback import RareLabelFallback
from tagwell_models.interface import ModelRef
from tagwell_models.results import Prediction
from tagwell_models.taxonomy.tree import Taxonomy

MIN_FAMILIARITY = 0.5
SPECIFICITY = {"abstained": 0, "parent": 1, "accepted": 2}


class PriorFallback:
    """Gives the prior's answer, by its own thresholds, where the examples have no better one."""

    def __init__(
        self,
        ensemble: Ensemble,
        taxonomy: Taxonomy,
        model: ModelRef,
        prior: Decider,
        *,
        accept: float,
        parent: float,
    ) -> None:
        self._ensemble = ensemble
        self._taxonomy = taxonomy
        self._calibrated = model.calibrated
        self._taught_ids = set(taxonomy.current(ensemble.labels))
        self._interpolation = Interpolation(ensemble.labels, taxonomy, ensemble.multi_label)
        self._learnt = RareLabelFallback(
            self._interpolation.widen(ensemble), taxonomy, model, accept=accept, parent=parent
        )
        self._prior = prior
        self._prior_errors = {
            (current, successor)
            for favoured, actual in ensemble.prior_errors
            for current in taxonomy.current([favoured])
            for successor in (taxonomy.current([actual]) if actual else [None])
        }

    def decide(self, mixed: Floats, prior: Floats, familiarity: float) -> Prediction:
        """Answer one text, given its mixed probabilities and those of the prior alone."""
        if familiarity >= MIN_FAMILIARITY and not self._ensemble.multi_label and not prior.any():
            return self._learnt.decide(mixed)
        from_prior = self._prior.decide(prior)
        if familiarity < MIN_FAMILIARITY:
            if from_prior.tag.labels:
                return from_prior
            return Prediction(from_prior.tag, self._prior.decide(mixed).candidates)
        if self._ensemble.multi_label:
            return self._join_labels(mixed, from_prior)
        learnt = self._learnt.decide(mixed)
        return from_prior if self._prior_stands(from_prior, learnt) else learnt

    def withdraw(self, prediction: Prediction, prior: Floats, *, is_clear: bool) -> Prediction:
        """Abstain on a text that resembles an off-topic example.

        Unless that `is_clear`, the prior keeps a label that it gave to no such example.
        """
        from_prior = self._prior.decide(prior)
        if from_prior.tag.labels and not is_clear and not self._has_erred(from_prior, None):
            return from_prior
        return Prediction(self._learnt.abstain("unsure").tag, prediction.candidates)

    def _prior_stands(self, from_prior: Prediction, learnt: Prediction) -> bool:
        """Return whether the prior has an answer that the examples are too few to take away."""
        if not from_prior.tag.labels or not learnt.candidates:
            return False
        best = learnt.candidates[0].id
        if from_prior.tag.labels[0].id in self._lineage(best):
            says_more = SPECIFICITY[from_prior.tag.decision] > SPECIFICITY[learnt.tag.decision]
            return says_more and not self._is_measured(best)
        # A text may share words with an example, and still have another label.
        favoured = from_prior.candidates[0].id
        return not self._is_measured(favoured) and not self._has_erred(from_prior, best)

    def _has_erred(self, from_prior: Prediction, actual: str | None) -> bool:
        """Return whether the prior took some example of `actual` for what it takes this text."""
        return (from_prior.candidates[0].id, actual) in self._prior_errors

    def _join_labels(self, mixed: Floats, from_prior: Prediction) -> Prediction:
        """Add to the ensemble's labels those of the prior that it has no grounds to refuse."""
        tag = self._learnt.decide(mixed * self._interpolation.taught).tag
        candidates = self._prior.decide(mixed).candidates
        given = {label.id for label in tag.labels}
        likely = {candidate.id for candidate in candidates if candidate.confidence >= 0.5}
        added = [
            label
            for label in from_prior.tag.labels
            if label.id not in self._taught_ids
            or (label.id in likely and not self._is_measured(label.id))
            if label.id not in given
        ]
        if added:
            labels = sorted([*tag.labels, *added], key=lambda label: -label.confidence)
            decision = max(tag.decision, from_prior.tag.decision, key=SPECIFICITY.__getitem__)
            tag = msgspec.structs.replace(from_prior.tag, decision=decision, labels=tuple(labels))
        return Prediction(tag, candidates)

    def _is_measured(self, label_id: str) -> bool:
        """Return whether there were enough examples to trust the ensemble's doubt of this label."""
        is_common = label_id in self._taught_ids and label_id not in self._ensemble.collapsed
        return self._calibrated and is_common

    def _lineage(self, label_id: str) -> set[str]:
        return {label_id, *(ancestor.id for ancestor in self._taxonomy.ancestors(label_id))}
