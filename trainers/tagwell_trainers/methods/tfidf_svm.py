"""Linear support vector machines on words: seconds to fit, and hard to beat on rare terms."""

import warnings
from pathlib import Path

import numpy as np
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import LinearSVC

from tagwell_models.arrays import Floats
from tagwell_models.classifiers.trained.tfidf_svm import (
    BUCKETS,
    TfidfSvm,
    TfidfVocabulary,
    count_terms,
)
from tagwell_trainers.context import FittedModel, TrainingContext
from tagwell_trainers.data.dataset import Dataset, Rows

NEGLIGIBLE = 0.01
"""Smaller weights are dropped, or a thousand labels would take a gigabyte."""
TOLERANCE = 0.1
MANY_ROWS = 10_000
FIRST_ROWS = 2000


def learn(job: TrainingContext, folder: Path) -> FittedModel:
    # In whole pages, pairs of words drown the rare single ones.
    phrase = 1 if job.data.multi_label else 2
    counts = count_terms(job.data.texts(), job.models, phrase)
    targets, machines = _with_families(job.data)

    def fit(rows: Rows) -> TfidfSvm:
        return TfidfSvm(*_fit(job, counts[rows], targets[rows].tocsc()), machines, phrase)

    signals = job.cross_validate(lambda rows, scored: fit(rows).signals(counts[scored]))
    fit(job.data.without([])).save(folder)
    return FittedModel("words", signals)


def _with_families(data: Dataset) -> tuple[sparse.csr_array, np.ndarray]:
    """A word that is too rare to mark one label may still mark the label's family."""
    own, families = np.arange(len(data.labels)), data.families
    if families.max() + 1 in (1, len(own)):
        return data.targets, own[:, None]
    members = sparse.csr_array((np.ones(len(own), dtype=np.float32), (own, families)))
    targets = sparse.hstack([data.targets, (data.targets @ members).sign()], format="csr")
    return targets, np.column_stack([own, len(own) + families])


def _fit(
    job: TrainingContext, counts: sparse.csr_array, targets: sparse.csc_array
) -> tuple[TfidfVocabulary, sparse.csr_array, Floats]:
    seen = np.bincount(counts.indices, minlength=2 * BUCKETS)
    buckets = np.flatnonzero(seen)
    rarity = 1 + np.log((1 + counts.shape[0]) / (1 + seen[buckets]))
    terms = TfidfVocabulary(buckets.astype(np.int32), rarity.astype(np.float32))
    inputs = sparse.csr_matrix(terms.weigh(counts), dtype=np.float64)
    machines = [
        _machine(inputs, targets[:, [label]].toarray().ravel(), job)
        for labels in job.in_chunks(range(targets.shape[1]), "words: training", 8)
        for label in labels
    ]
    weights = sparse.vstack([weights for weights, _ in machines]).T.tocsr()
    return terms, weights, np.array([bias for _, bias in machines], dtype=np.float32)


def _machine(
    inputs: sparse.csr_matrix, given: Floats, job: TrainingContext
) -> tuple[sparse.csr_array, float]:
    if given.all():
        return sparse.csr_array((1, inputs.shape[1]), dtype=np.float32), 1
    # Multiple labels share one threshold, so a rare label's margins must be like a common one's.
    balanced = dict(enumerate(len(given) / 2 / np.bincount(given > 0)))
    weight = balanced if job.data.multi_label else None
    svm = LinearSVC(
        dual=True, tol=TOLERANCE, max_iter=50, class_weight=weight, random_state=job.settings.seed
    )
    # Only the rows within its margin shape a machine, so others join once they turn out to be.
    used = _first_rows(inputs, given)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        while True:
            svm.fit(inputs[used], given[used])
            within = inputs @ svm.coef_[0] + svm.intercept_[0] > TOLERANCE - 1
            if used[within].all():
                break
            used |= within
    kept = np.where(abs(svm.coef_) >= NEGLIGIBLE, svm.coef_, 0).astype(np.float32)
    return sparse.csr_array(kept), svm.intercept_[0]


def _first_rows(inputs: sparse.csr_matrix, given: Floats) -> np.ndarray:
    """The label's own, the others that are most like them, and a spread of the rest."""
    if len(given) <= MANY_ROWS:
        return np.ones(len(given), dtype=bool)
    used = given > 0
    likeness = np.where(used, -1, inputs @ np.ravel(inputs[used].sum(axis=0)))
    used[np.argpartition(-likeness, FIRST_ROWS)[:FIRST_ROWS]] = True
    used[:: len(given) // FIRST_ROWS] = True
    return used
