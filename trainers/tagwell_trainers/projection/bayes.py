"""The Bayesian model: the target's share is the prior, and each entity a binomial likelihood."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import gammaln, logit

from tagwell_trainers.projection.panel import Flags, Floats

PRIOR_USERS = 4
"""Each entity's share is drawn towards the prior, as if by so many more users."""


class LogTerms(NamedTuple):
    evidence: Floats
    """Of x members among n users."""
    member: Floats
    """Of the other users, if this one is a member: x - 1 among n - 1."""
    outsider: Floats
    """Of the other users, if this one is not: x among n - 1."""


def log_terms(n: Floats, x: Floats, p: float) -> LogTerms:
    def binomial(n: Floats, x: Floats) -> Floats:
        # SciPy's own takes only whole numbers, and weighted counts are not.
        ways = gammaln(n + 1) - gammaln(x + 1) - gammaln(n - x + 1)
        return np.asarray(ways + x * np.log(p) + (n - x) * np.log1p(-p))

    return LogTerms(binomial(n, x), binomial(n - 1, x - 1), binomial(n - 1, x))


class Bayes:
    """Takes the entities to be independent. Lacking one is evidence too."""

    def fit(self, features: sparse.csr_array, members: Flags, sample_weight: Floats) -> "Bayes":
        everyone, inside = sample_weight.sum(), sample_weight @ members
        prior = inside / everyone

        def log_ratio(n: Floats, x: Floats) -> Floats:
            terms = log_terms(n + PRIOR_USERS, x + PRIOR_USERS * prior, prior)
            return terms.member - terms.outsider

        n, x = sample_weight @ features, (sample_weight * members) @ features
        having, lacking = log_ratio(n, x), log_ratio(everyone - n, inside - x)
        self._slopes, self._base = having - lacking, logit(prior) + lacking.sum()
        return self

    def decision_function(self, features: sparse.csr_array) -> Floats:
        """The log-odds of each user's being a member."""
        return np.asarray(features @ self._slopes + self._base)
