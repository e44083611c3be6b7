"""Fits the example heads of a zero-shot version, and calibrates them on held-out examples."""

import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec
import numpy as np
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import expit, softmax
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize
from sklearn.svm import LinearSVC

from tagwell_models.arrays import Bools, Floats, Ints
from tagwell_models.classifiers.zero_shot.example_head import (
    SPEC,
    Calibration,
    DenseHead,
    HeadSpec,
    LexicalHead,
    acceptance_features,
    analyzers,
    rounded,
    stack_features,
    subtree_matrix,
)
from tagwell_models.classifiers.zero_shot.lexical import Vocabulary, joined_vectors
from tagwell_models.classifiers.zero_shot.routing import VIEWS, Route, View, view_folder
from tagwell_models.taxonomy.tree import Taxonomy

FOLDS = 8
MIN_HELD_OUT_ROWS = 2000
MIN_ROWS_OF_A_ROUTE = 150
SECOND_LABEL_WEIGHT = 0.5
SHRINKAGE = 0.5
"""How far the covariance within labels is drawn towards a sphere before it is whitened."""
MIN_SVM_WEIGHT = 0.01
"""Smaller weights are dropped, which keeps the lexical head sparse."""
L2_PENALTY = 1e-4
MIN_LOG_ODDS = -9
"""A label that is less likely than this to be a page's main topic says nothing of calibration."""
THRESHOLDS = np.arange(0.3, 1, 0.01).round(2)


@dataclass(frozen=True)
class TrainingSet:
    labels: tuple[str, ...]
    texts: Sequence[str]
    targets: Sequence[tuple[str, ...]]
    routes: Sequence[Route]
    embeddings: Mapping[View, Floats]
    """A row for each text. It is all zeros if the view does not read the text."""
    n_scorable: int
    """The first so many texts may be held out. The others are the taxonomy's own words."""


def fit_examples(folder: Path, data: TrainingSet, taxonomy: Taxonomy, *, multi_label: bool) -> None:
    """Fit the heads on all examples, calibrate on folds of them, and write the files."""
    documents = [list(map(analyze, data.texts)) for analyze in analyzers(multi_label)]
    vocabularies = list(map(Vocabulary.of, documents))
    fitter = _Fitter(data, joined_vectors(vocabularies, documents), multi_label)
    del documents

    routes, precisions = _calibrate(fitter, subtree_matrix(data.labels, taxonomy))
    lexical, dense = fitter.fit(np.arange(len(data.texts)))
    lexical.save(folder, vocabularies)
    for view, head in dense.items():
        view_folder(folder, view).mkdir(exist_ok=True)
        head.save(view_folder(folder, view))
    spec = HeadSpec(data.labels, tuple(list(x.terms) for x in vocabularies), routes, precisions)
    (folder / SPEC).write_bytes(msgspec.json.encode(spec))


class _Fitter:
    """Fits the heads on any subset of the examples."""

    def __init__(self, data: TrainingSet, tfidf: sparse.csr_array, multi_label: bool) -> None:
        self.data = data
        self.multi_label = multi_label
        self._tfidf = tfidf
        index = {label: i for i, label in enumerate(data.labels)}
        columns = [[index[x] for x in labels] or [len(index)] for labels in data.targets]
        self._best = np.array([best for best, *_ in columns])
        self.membership = np.zeros((len(columns), len(index) + 1), np.float32)
        for row, (best, *others) in zip(self.membership, columns, strict=True):
            row[others] = SECOND_LABEL_WEIGHT
            row[best] = 1
        self.is_read = {
            view: (vectors != 0).sum(axis=1) > 0 for view, vectors in data.embeddings.items()
        }

    def fit(self, rows: Ints) -> tuple[LexicalHead, dict[View, DenseHead]]:
        dense = {
            view: self._fit_dense(view, rows[is_read[rows]])
            for view, is_read in self.is_read.items()
        }
        return self._fit_lexical(rows), dense

    def cross_validate(self) -> tuple[Ints, Floats, dict[View, Floats]]:
        """Return some rows, with the lexical and dense features from heads that lack them."""
        texts = self.data.texts
        folds = np.array([zlib.crc32(text.encode()) % FOLDS for text in texts])
        folds[self.data.n_scorable :] = -1
        held_out: list[Ints] = []
        lexical = []
        dense: dict[View, list[Floats]] = {view: [] for view in self.is_read}
        while len(held_out) < FOLDS and sum(map(len, held_out)) < MIN_HELD_OUT_ROWS:
            rows = np.flatnonzero(folds == len(held_out))
            lexical_head, dense_heads = self.fit(np.flatnonzero(folds != len(held_out)))
            held_out.append(rows)
            lexical.append(lexical_head.features(self._tfidf[rows]))
            for view, head in dense_heads.items():
                dense[view].append(head.features(self.data.embeddings[view][rows]))
        joined = {view: np.vstack(parts) for view, parts in dense.items()}
        return np.concatenate(held_out), np.vstack(lexical), joined

    def _fit_lexical(self, rows: Ints) -> LexicalHead:
        tfidf = self._tfidf[rows]
        n_columns = self.membership.shape[1]
        if self.multi_label:
            # A page is far longer than its examples, which upsets an SVM and not a centroid.
            weights = normalize(sparse.csr_array(self.membership[rows].T) @ tfidf)
            bias = np.zeros(n_columns)
        else:
            svm = LinearSVC(dual=True, tol=0.1, random_state=0).fit(tfidf, self._best[rows])
            svm.coef_[np.abs(svm.coef_) < MIN_SVM_WEIGHT] = 0
            placement = sparse.csr_array(np.eye(n_columns)[:, svm.classes_])
            weights = placement @ sparse.csr_array(svm.coef_)
            bias = placement @ svm.intercept_
        return LexicalHead(sparse.csr_array(weights.T, dtype=np.float32), bias.astype(np.float32))

    def _fit_dense(self, view: View, rows: Ints) -> DenseHead:
        embeddings = self.data.embeddings[view][rows]
        membership = sparse.csr_array(self.membership[rows].T)
        centroids = normalize(membership, "l1") @ embeddings
        residuals = embeddings - centroids[self._best[rows]]
        variances, axes = np.linalg.eigh(residuals.T @ residuals)
        variances = (1 - SHRINKAGE) * variances + SHRINKAGE * variances.mean()
        whitening = np.ascontiguousarray((axes / np.sqrt(variances)).T, np.float32)
        mean = embeddings.mean(axis=0)
        memory = rounded((embeddings - mean) @ whitening.T).astype(np.int8)
        return DenseHead(mean, whitening, memory, membership)


def _calibrate(
    fitter: _Fitter, subtrees: sparse.csr_array
) -> tuple[dict[Route, tuple[Calibration, ...]], tuple[tuple[float, float], ...]]:
    """Return the steps of each route, and the precision that each threshold gives."""
    rows, lexical, dense = fitter.cross_validate()
    routes = np.array(fitter.data.routes)[rows]
    is_right = fitter.membership[rows] > 0
    fits = (is_right @ subtrees > 0)[:, :-1]
    probabilities = np.zeros(fits.shape)
    steps: dict[Route, tuple[Calibration, ...]] = {}
    all_routes: list[Route] = list(VIEWS) if "multilingual" in dense else ["native"]
    for route in all_routes:
        own = routes == route
        for views in _cascade(route, fitter):
            features = stack_features(lexical, [dense[view] for view in views])
            is_read = np.all([own | fitter.is_read[view][rows] for view in VIEWS[route]], axis=0)
            sample = own if own.sum() >= MIN_ROWS_OF_A_ROUTE else is_read
            weights = _fit_softmax(features[sample], is_right[sample])
            acceptance: Floats = np.zeros(0, np.float32)
            if fitter.multi_label:
                evidence = acceptance_features(features @ weights, subtrees)
                acceptance = _fit_acceptance(evidence[sample], fits[sample])
                probabilities[own] = expit(evidence[own] @ acceptance)
            else:
                probabilities[own] = softmax(features[own] @ weights, axis=1)[:, :-1]
            step = Calibration(views, tuple(weights.tolist()), tuple(acceptance.tolist()))
            steps[route] = (*steps.get(route, ()), step)
    # With multiple labels, a parent is given only where none of its children is.
    counted = subtrees.sum(axis=0)[:-1] == 1 if fitter.multi_label else np.ones(fits.shape[1], bool)
    return steps, _precisions(probabilities[:, counted], fits[:, counted])


def _cascade(route: Route, fitter: _Fitter) -> list[tuple[View, ...]]:
    """Return the views of each step of a route. A page has only one step."""
    views = VIEWS[route]
    if fitter.multi_label:
        return [views]
    if route == "native" and "multilingual" in fitter.is_read:
        # That view has seen the examples of every language.
        views = VIEWS["unclear"]
    return [views[:count] for count in range(len(views) + 1)]


def _fit_softmax(features: Floats, is_right: Bools) -> Floats:
    """Return the weights under which the right labels of each row are likeliest together."""
    scale = features.std(axis=(0, 1)) + 1e-6
    flat = (features / scale).reshape(-1, len(scale))

    def loss(weights: Floats) -> tuple[float, Floats]:
        probabilities = softmax((flat @ weights.astype(np.float32)).reshape(is_right.shape), axis=1)
        right = probabilities * is_right
        likelihood = right.sum(axis=1, keepdims=True) + 1e-12
        gradient = (probabilities - right / likelihood).ravel() @ flat / len(is_right)
        value = L2_PENALTY * weights @ weights - np.log(likelihood).mean(dtype=float)
        return float(value), gradient + 2 * L2_PENALTY * weights

    fitted: Floats = minimize(loss, np.zeros(len(scale)), jac=True, method="L-BFGS-B").x / scale
    return fitted.astype(np.float32)


def _fit_acceptance(evidence: Floats, fits: Bools) -> Floats:
    likely = evidence[..., 0] > MIN_LOG_ODDS
    model = LogisticRegression(C=100, fit_intercept=False, solver="newton-cholesky")
    weights: Floats = model.fit(evidence[likely], fits[likely]).coef_[0]
    return weights


def _precisions(probabilities: Floats, fits: Bools) -> tuple[tuple[float, float], ...]:
    given = ((threshold, fits[probabilities >= threshold]) for threshold in THRESHOLDS.tolist())
    return tuple((threshold, float(right.mean())) for threshold, right in given if len(right))
