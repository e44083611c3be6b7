"""Trains linear SVMs on TF-IDF, which take seconds to fit and are hard to beat on rare terms.

Beside its SVM, each label has three prototypes that a text is compared with: the centroid of its
examples, its name and its description.
"""

import warnings
from pathlib import Path

import numpy as np
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import normalize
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

MIN_WEIGHT = 0.01
"""Smaller weights are dropped, or a thousand labels would take a gigabyte."""
TOLERANCE = 0.1
ACTIVE_SET_FROM = 10_000
"""With more rows than this, each SVM starts from a subset and adds the rows that it needs."""
INITIAL_NEGATIVES = 2000


def fit(context: TrainingContext, folder: Path) -> FittedModel:
    """Fit the SVMs, and store them in `folder`."""
    data = context.data
    # In whole pages, pairs of words drown the rare single ones.
    max_ngram = 1 if data.multi_label else 2
    counts = count_terms(data.texts(), context.models, max_ngram)
    targets, svm_indexes = _with_families(data)
    prototype_indexes = targets.shape[1] + np.arange(3 * len(data.labels)).reshape(3, -1).T
    # The family comes last, since a flat taxonomy has none.
    columns = np.column_stack([svm_indexes[:, 0], prototype_indexes, svm_indexes[:, 1:]])

    def fit_rows(rows: Rows) -> TfidfSvm:
        vocabulary = _fit_vocabulary(counts[rows])
        inputs = vocabulary.transform(counts[rows])
        weights, bias = _fit_svms(context, inputs, targets[rows].tocsc())
        prototypes = [
            _prune(normalize(data.targets[rows].T @ inputs)),
            vocabulary.transform(counts[data.name_rows]),
            vocabulary.transform(counts[data.description_rows]),
        ]
        weights = sparse.vstack([weights, *prototypes], dtype=np.float32).T.tocsr()
        bias = np.pad(bias, (0, prototype_indexes.size))
        return TfidfSvm(vocabulary, weights, bias, columns, max_ngram)

    features = context.cross_validate(
        lambda rows, test_rows: fit_rows(rows).features(counts[test_rows])
    )
    fit_rows(data.rows_outside([])).save(folder)
    return FittedModel("words", features)


def _with_families(data: Dataset) -> tuple[sparse.csr_array, np.ndarray]:
    """Add a target for each family of labels, and return the targets and each label's columns.

    A word that is too rare to mark one label may still mark its family.
    """
    label_indexes = np.arange(len(data.labels))
    families = data.families
    if families.max() + 1 in (1, len(label_indexes)):
        return data.targets, label_indexes[:, None]
    membership = sparse.csr_array(
        (np.ones(len(label_indexes), dtype=np.float32), (label_indexes, families))
    )
    targets = sparse.hstack([data.targets, (data.targets @ membership).sign()], format="csr")
    return targets, np.column_stack([label_indexes, len(label_indexes) + families])


def _fit_vocabulary(counts: sparse.csr_array) -> TfidfVocabulary:
    document_counts = np.bincount(counts.indices, minlength=2 * BUCKETS)
    buckets = np.flatnonzero(document_counts)
    idf = 1 + np.log((1 + counts.shape[0]) / (1 + document_counts[buckets]))
    return TfidfVocabulary(buckets.astype(np.int32), idf.astype(np.float32))


def _prune(weights: sparse.csr_array) -> sparse.csr_array:
    return sparse.csr_array(weights.multiply(abs(weights) >= MIN_WEIGHT), dtype=np.float32)


def _fit_svms(
    context: TrainingContext, tfidf: sparse.csr_array, targets: sparse.csc_array
) -> tuple[sparse.csr_array, Floats]:
    """Return a row of weights and a bias for each column of `targets`."""
    inputs = sparse.csr_matrix(tfidf, dtype=np.float64)
    svms = [
        _fit_svm(inputs, targets[:, [label]].toarray().ravel(), context)
        for labels in context.track_chunks(range(targets.shape[1]), "words: training", size=8)
        for label in labels
    ]
    weights = sparse.vstack([weights for weights, _ in svms])
    return weights, np.array([bias for _, bias in svms], dtype=np.float32)


def _fit_svm(
    inputs: sparse.csr_matrix, target: Floats, context: TrainingContext
) -> tuple[sparse.csr_array, float]:
    """Fit one label's SVM, and return its sparse weights and its bias."""
    if target.all():
        return sparse.csr_array((1, inputs.shape[1]), dtype=np.float32), 1
    # Multiple labels share one threshold, so a rare label's margins must be like a common one's.
    balanced = dict(enumerate(len(target) / 2 / np.bincount(target > 0)))
    class_weight = balanced if context.data.multi_label else None
    svm = LinearSVC(
        dual=True,
        tol=TOLERANCE,
        max_iter=50,
        class_weight=class_weight,
        random_state=context.settings.seed,
    )
    # Only the rows within its margin shape an SVM, so others join once they turn out to be.
    active = _initial_active_set(inputs, target)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        while True:
            svm.fit(inputs[active], target[active])
            in_margin = inputs @ svm.coef_[0] + svm.intercept_[0] > TOLERANCE - 1
            if active[in_margin].all():
                break
            active |= in_margin
    return _prune(sparse.csr_array(svm.coef_)), svm.intercept_[0]


def _initial_active_set(inputs: sparse.csr_matrix, target: Floats) -> np.ndarray:
    """Select the positive rows, the negatives that are most like them, and a spread of the rest."""
    if len(target) <= ACTIVE_SET_FROM:
        return np.ones(len(target), dtype=bool)
    active = target > 0
    similarities = np.where(active, -1, inputs @ np.ravel(inputs[active].sum(axis=0)))
    active[np.argpartition(-similarities, INITIAL_NEGATIVES)[:INITIAL_NEGATIVES]] = True
    active[:: len(target) // INITIAL_NEGATIVES] = True
    return active
