"""A calibrated ensemble of naive Bayes and two models that allow for overlap between entities."""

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
from tagwell_trainers.projection.bayes import NaiveBayes
from tagwell_trainers.projection.panel import Flags, Floats

FOLDS = 10
MAX_USERS = 100_000
"""The most members, and the most other users, that are trained on."""
INVERSE_PENALTIES = (0.03, 1)
MIN_USERS_FOR_TREES = 2000
MAX_TREE_FEATURES = 150
USER_BATCH_SIZE = 50_000
Scorer = Callable[[sparse.csr_array], Floats]


class Projector:
    """Fits one ensemble for each fold. Their mean is the answer, and their spread its error."""

    def __init__(self, features: sparse.csr_array, members: Flags, weights: Floats) -> None:
        if min(members.sum(), (~members).sum()) < FOLDS:
            raise TagwellError(
                f"The target has {members.sum():,} of the source's {len(members):,} users. "
                f"It needs {FOLDS} inside and {FOLDS} outside."
            )
        rows, weights = _subsample(members, weights)
        features = features[rows]
        members = members[rows]
        self._folds = []
        held_out = []
        splits = list(StratifiedKFold(FOLDS, shuffle=True, random_state=0).split(rows, members))
        for train_rows, test_rows in splits:
            self._folds.append(
                _fit_base_models(features[train_rows], members[train_rows], weights[train_rows])
            )
            held_out.append(_base_scores(self._folds[-1], features[test_rows]))
        order = np.concatenate([test_rows for _, test_rows in splits])
        base_scores = np.concatenate(held_out)
        members = members[order]
        weights = weights[order]
        self._ensemble_weights = _fit_ensemble_weights(base_scores, members, weights)
        self.auc = float(
            roc_auc_score(members, base_scores @ self._ensemble_weights, sample_weight=weights)
        )
        """The AUC on source users that were held out."""

    def by_fold(self, features: sparse.csr_array) -> NDArray[np.float32]:
        """Return the probability of membership, with shape `(n_users, FOLDS)`."""
        probabilities = np.empty((features.shape[0], FOLDS), np.float32)
        for start in range(0, len(probabilities), USER_BATCH_SIZE):
            batch = slice(start, start + USER_BATCH_SIZE)
            distinct, inverse = _distinct_rows(features[batch])
            for fold, scorers in enumerate(self._folds):
                probabilities[batch, fold] = expit(
                    _base_scores(scorers, distinct) @ self._ensemble_weights
                )[inverse]
        return probabilities

    def __call__(self, features: sparse.csr_array) -> Floats:
        return np.asarray(self.by_fold(features).mean(axis=1, dtype=np.float64))


def _subsample(members: Flags, weights: Floats) -> tuple[NDArray[np.intp], Floats]:
    """Return at most MAX_USERS rows of each class, with weights that keep the classes' shares."""
    rng = np.random.default_rng(0)
    weights = weights.copy()
    kept = []
    for rows in (np.flatnonzero(members), np.flatnonzero(~members)):
        kept.append(np.sort(rng.permutation(rows)[:MAX_USERS]))
        weights[kept[-1]] *= weights[rows].sum() / weights[kept[-1]].sum()
    chosen = np.concatenate(kept)
    return chosen, weights[chosen] / weights[chosen].mean()


def _fit_base_models(features: sparse.csr_array, members: Flags, weights: Floats) -> list[Scorer]:
    """Fit naive Bayes, logistic regressions and, given enough users, boosted trees."""
    has_trees = len(members) >= MIN_USERS_FOR_TREES
    features, members, weights = _merge_equal_users(features, members, weights)
    models = [NaiveBayes(), *(LogisticRegression(C=c, max_iter=500) for c in INVERSE_PENALTIES)]
    scorers = [
        model.fit(features, members, sample_weight=weights).decision_function for model in models
    ]
    if has_trees:
        # Trees need dense input, so they get only the features that tell the most.
        centred = weights * (members - np.average(members, weights=weights))
        relevance = (centred @ features) ** 2 / (weights @ features + 1)
        best = np.argsort(-relevance, kind="stable")[:MAX_TREE_FEATURES]
        trees = HistGradientBoostingClassifier(
            max_iter=60,
            max_leaf_nodes=12,
            l2_regularization=5,
            early_stopping=False,
            random_state=0,
        ).fit(features[:, best].toarray(), members, sample_weight=weights)
        scorers.append(partial(_score_dense, trees.decision_function, best))
    return scorers


def _merge_equal_users(
    features: sparse.csr_array, members: Flags, weights: Floats
) -> tuple[sparse.csr_array, Flags, Floats]:
    """Give users with the same features and membership one row, with the sum of their weights."""
    distinct, inverse = _distinct_rows(features)
    groups, group_of_user = np.unique(2 * inverse + members, return_inverse=True)
    totals = np.asarray(np.bincount(group_of_user, weights), np.float64)
    return distinct[groups // 2], groups % 2 == 1, totals


def _score_dense(score: Scorer, columns: NDArray[np.intp], features: sparse.csr_array) -> Floats:
    return score(features[:, columns].toarray())


def _base_scores(scorers: list[Scorer], features: sparse.csr_array) -> Floats:
    """Return a column of log-odds for each base model, and one of ones for the intercept."""
    return np.column_stack([*(score(features) for score in scorers), np.ones(features.shape[0])])


def _fit_ensemble_weights(base_scores: Floats, members: Flags, weights: Floats) -> Floats:
    """Fit a logistic regression with no negative weight. Its intercept makes the sizes agree."""
    ridge = np.append(base_scores[:, :-1].var(axis=0), 0) * 2

    def loss(coefficients: Floats) -> tuple[float, Floats]:
        log_odds = base_scores @ coefficients
        value = weights @ (np.logaddexp(0, log_odds) - members * log_odds) + ridge @ coefficients**2
        return value, (
            weights * (expit(log_odds) - members)
        ) @ base_scores + 2 * ridge * coefficients

    bounds = [(0, None)] * (base_scores.shape[1] - 1) + [(None, None)]
    return np.asarray(minimize(loss, np.zeros(len(bounds)), jac=True, bounds=bounds).x)


def _distinct_rows(features: sparse.csr_array) -> tuple[sparse.csr_array, NDArray[np.intp]]:
    """Return the distinct rows, and each row's index among them.

    Most users of a large panel have the same few items as many others.
    """
    fingerprints = features @ np.random.default_rng(0).random(features.shape[1])
    _, first, inverse = np.unique(fingerprints, return_index=True, return_inverse=True)
    return features[first], inverse
