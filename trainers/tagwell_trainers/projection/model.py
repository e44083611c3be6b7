"""Blends the Bayesian model with two that know of overlap between entities, and calibrates."""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import expit
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedKFold

from tagwell_core.errors import TagwellError
from tagwell_trainers.projection.bayes import Bayes
from tagwell_trainers.projection.panel import Flags, Floats

FOLDS = 10
MAX_USERS = 100_000
"""Of the source that are learnt from, among members and among the others."""
PENALTIES = (0.03, 1)
USERS_FOR_TREES, FEATURES_FOR_TREES = 2000, 150
USER_BATCH_SIZE = 50_000
Scorer = Callable[[sparse.csr_array], Floats]


class Projector:
    """One blend for each fold. Their mean is the answer, and their spread its uncertainty."""

    def __init__(self, features: sparse.csr_array, members: Flags, weights: Floats) -> None:
        if min(members.sum(), (~members).sum()) < FOLDS:
            raise TagwellError(
                f"The target has {members.sum():,} of the source's {len(members):,} users. "
                f"It needs {FOLDS} inside and {FOLDS} outside."
            )
        rows, weights = _sample(members, weights)
        features, members = features[rows], members[rows]
        self._folds, held_out = [], []
        splits = list(StratifiedKFold(FOLDS, shuffle=True, random_state=0).split(rows, members))
        for fitted, rest in splits:
            self._folds.append(_fit(features[fitted], members[fitted], weights[fitted]))
            held_out.append(_signals(self._folds[-1], features[rest]))
        order = np.concatenate([rest for _, rest in splits])
        signals, members, weights = np.concatenate(held_out), members[order], weights[order]
        self._blend = _blend(signals, members, weights)
        self.auc = float(roc_auc_score(members, signals @ self._blend, sample_weight=weights))
        """On source users that were held out."""

    def by_fold(self, features: sparse.csr_array) -> NDArray[np.float32]:
        """A row for each user, with each fold's probability."""
        chances = np.empty((features.shape[0], FOLDS), np.float32)
        for start in range(0, len(chances), USER_BATCH_SIZE):
            some = slice(start, start + USER_BATCH_SIZE)
            distinct, places = _distinct(features[some])
            for n, scorers in enumerate(self._folds):
                chances[some, n] = expit(_signals(scorers, distinct) @ self._blend)[places]
        return chances

    def __call__(self, features: sparse.csr_array) -> Floats:
        return np.asarray(self.by_fold(features).mean(axis=1, dtype=np.float64))


def _sample(members: Flags, weights: Floats) -> tuple[NDArray[np.intp], Floats]:
    rng, weights, kept = np.random.default_rng(0), weights.copy(), []
    for rows in (np.flatnonzero(members), np.flatnonzero(~members)):
        kept.append(np.sort(rng.permutation(rows)[:MAX_USERS]))
        weights[kept[-1]] *= weights[rows].sum() / weights[kept[-1]].sum()
    chosen = np.concatenate(kept)
    return chosen, weights[chosen] / weights[chosen].mean()


def _fit(features: sparse.csr_array, members: Flags, weights: Floats) -> list[Scorer]:
    models = [Bayes(), *(LogisticRegression(C=x, max_iter=500) for x in PENALTIES)]
    scorers = [x.fit(features, members, sample_weight=weights).decision_function for x in models]
    if len(members) >= USERS_FOR_TREES:
        # Trees need dense input, so they get only the features that tell the most.
        centred = weights * (members - np.average(members, weights=weights))
        telling = (centred @ features) ** 2 / (weights @ features + 1)
        best = np.argsort(-telling, kind="stable")[:FEATURES_FOR_TREES]
        trees = HistGradientBoostingClassifier(
            max_iter=60,
            max_leaf_nodes=12,
            l2_regularization=5,
            early_stopping=False,
            random_state=0,
        ).fit(features[:, best].toarray(), members, sample_weight=weights)
        scorers.append(partial(_dense, trees.decision_function, best))
    return scorers


def _dense(score: Scorer, columns: NDArray[np.intp], features: sparse.csr_array) -> Floats:
    return score(features[:, columns].toarray())


def _signals(scorers: list[Scorer], features: sparse.csr_array) -> Floats:
    return np.column_stack([*(score(features) for score in scorers), np.ones(features.shape[0])])


def _blend(signals: Floats, members: Flags, weights: Floats) -> Floats:
    """Logistic regression with no negative slope. Its intercept makes the sizes agree."""
    ridge = np.append(signals[:, :-1].var(axis=0), 0) * 2

    def loss(slopes: Floats) -> tuple[float, Floats]:
        odds = signals @ slopes
        value = weights @ (np.logaddexp(0, odds) - members * odds) + ridge @ slopes**2
        return value, (weights * (expit(odds) - members)) @ signals + 2 * ridge * slopes

    bounds = [(0, None)] * (signals.shape[1] - 1) + [(None, None)]
    return np.asarray(minimize(loss, np.zeros(len(bounds)), jac=True, bounds=bounds).x)


def _distinct(features: sparse.csr_array) -> tuple[sparse.csr_array, NDArray[np.intp]]:
    """Most users of a large panel have the same few items as many others."""
    prints = features @ np.random.default_rng(0).random(features.shape[1])
    _, first, places = np.unique(prints, return_index=True, return_inverse=True)
    return features[first], places
