"""A naive Bayes model: the target's share is the prior, and each entity a binomial likelihood."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import gammaln, logit

from tagwell_trainers.projection.panel import Flags, Floats

PRIOR_USERS = 4
"""Each entity's share is smoothed towards the prior, as if by this many more users."""


class LogTerms(NamedTuple):
    """Binomial log-likelihoods for an entity that n users have, x of them members of the target."""

    evidence: Floats
    """The log-likelihood of x members among n users."""
    member: Floats
    """That of the other users if this one is a member: x - 1 among n - 1."""
    outsider: Floats
    """That of the other users if this one is not: x among n - 1."""


def log_terms(n: Floats, x: Floats, p: float) -> LogTerms:
    """Return the log-likelihoods of x members among n users, if each is one with probability p."""

    def binomial(n: Floats, x: Floats) -> Floats:
        # SciPy's own takes only whole numbers, and weighted counts are not.
        log_combinations = gammaln(n + 1) - gammaln(x + 1) - gammaln(n - x + 1)
        return np.asarray(log_combinations + x * np.log(p) + (n - x) * np.log1p(-p))

    return LogTerms(binomial(n, x), binomial(n - 1, x - 1), binomial(n - 1, x))


class NaiveBayes:
    """Treats entities as independent. Lacking one is evidence too."""

    def fit(
        self, features: sparse.csr_array, members: Flags, sample_weight: Floats
    ) -> "NaiveBayes":
        total_weight = sample_weight.sum()
        member_weight = sample_weight @ members
        prior = member_weight / total_weight

        def log_ratio(n: Floats, x: Floats) -> Floats:
            terms = log_terms(n + PRIOR_USERS, x + PRIOR_USERS * prior, prior)
            return terms.member - terms.outsider

        n = sample_weight @ features
        x = (sample_weight * members) @ features
        having = log_ratio(n, x)
        lacking = log_ratio(total_weight - n, member_weight - x)
        self._coefficients = having - lacking
        self._intercept = logit(prior) + lacking.sum()
        return self

    def decision_function(self, features: sparse.csr_array) -> Floats:
        """Return the log-odds that each user is a member."""
        return np.asarray(features @ self._coefficients + self._intercept)
