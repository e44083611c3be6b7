"""Spares a well-trained version its prior, on the texts that the prior would not change."""

import numpy as np

from tagwell_models.arrays import Bools, Floats
from tagwell_models.classifiers.trained.ensemble import Ensemble
from tagwell_models.classifiers.trained.familiarity import FamiliarityScorer
from tagwell_models.classifiers.trained.neighbours import dot_products
from tagwell_models.classifiers.trained.prior import PRIOR, Interpolation
from tagwell_models.taxonomy.tree import Taxonomy

MAX_UNTAUGHT_SHARE = 0.02
MIN_FAMILIARITY_WITHOUT_PRIOR = 0.75
MIN_LEAD_OVER_UNTAUGHT = 0.2
"""How much nearer a text must be to an example than to the name of any label that has none."""


def can_skip_prior(ensemble: Ensemble, interpolation: Interpolation) -> bool:
    """Return whether the prior is no base model, and has almost no label to itself."""
    has_weight = any(base_model.folder == PRIOR for base_model in ensemble.parts)
    return not has_weight and interpolation.untaught_share <= MAX_UNTAUGHT_SHARE


class PriorShortcut:
    def __init__(
        self,
        ensemble: Ensemble,
        taxonomy: Taxonomy,
        interpolation: Interpolation,
        scorer: FamiliarityScorer,
    ) -> None:
        self._scorer = scorer
        self._log_odds = interpolation.log_odds_with_no_opinion(ensemble)
        self._is_open = can_skip_prior(ensemble, interpolation)
        untaught = [
            text
            for label, is_taught in zip(taxonomy, interpolation.taught, strict=True)
            if self._is_open and not is_taught and not taxonomy.children(label.id)
            for text in (label.name, *label.aliases, *label.examples)
        ]
        self._untaught = scorer.embed(untaught) if untaught else None

    def applies(self, embeddings: Floats, nearest: Floats) -> Bools:
        """Return which texts are familiar enough without the prior's opinion."""
        is_familiar = self._scorer.score(nearest, self._log_odds) >= MIN_FAMILIARITY_WITHOUT_PRIOR
        if self._untaught is not None:
            rival = dot_products(embeddings, self._untaught).max(axis=1)
            is_familiar &= nearest[:, 0] - rival >= MIN_LEAD_OVER_UNTAUGHT
        return np.asarray(is_familiar & self._is_open)
