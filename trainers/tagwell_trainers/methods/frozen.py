"""Trains a ridge regression head on a frozen sentence encoder."""

from pathlib import Path

import numpy as np
from sklearn.linear_model import Ridge

from tagwell_models.arrays import Floats, l2_normalize
from tagwell_models.classifiers.trained.embedding_head import EmbeddingHead
from tagwell_models.classifiers.trained.neighbours import snap_to_grid
from tagwell_models.encoders.loading import open_encoder
from tagwell_models.encoders.text_encoder import mean_pool
from tagwell_models.export.base_models import export_base, link_files
from tagwell_trainers.context import CurvePoint, FittedModel, TrainingContext
from tagwell_trainers.data.dataset import Dataset, Rows
from tagwell_trainers.evaluation.calibration import mean_reciprocal_rank

MAX_NEIGHBOURS_PER_LABEL = 200
"""The most examples of one label that the k-NN score compares a text with."""


def fit(context: TrainingContext, folder: Path) -> FittedModel:
    """Train a head on `models.encoder`."""
    link_files(export_base(context.models.encoder, "encoder"), folder)
    return fit_head(context, folder, context.window_vectors, window=context.window)


def fit_larger(context: TrainingContext, folder: Path) -> FittedModel:
    """Train a head on the encoder in `training.larger`."""
    return _fit_other(context, folder, context.settings.larger)


def fit_multilingual(context: TrainingContext, folder: Path) -> FittedModel:
    """Train a head on `models.multilingual_encoder`."""
    return _fit_other(context, folder, context.models.multilingual_encoder)


def _fit_other(context: TrainingContext, folder: Path, base: str | None) -> FittedModel:
    link_files(export_base(base or context.models.encoder, "encoder"), folder)
    encoder = open_encoder(folder, context.models)
    window_vectors = context.embed_windows(encoder, folder.name, context.window)
    return fit_head(context, folder, window_vectors, window=context.window)


def fit_head(
    context: TrainingContext, folder: Path, window_vectors: list[Floats], *, window: int | None
) -> FittedModel:
    """Fit and store an `EmbeddingHead`, given the vectors of each row's windows."""
    data = context.data
    vectors = mean_pool(window_vectors)

    def fit_rows(rows: Rows) -> EmbeddingHead:
        head = Ridge(alpha=1).fit(vectors[rows], data.targets[rows].toarray())
        return build_embedding_head(data, vectors, rows, np.atleast_2d(head.coef_), head.intercept_)

    features = context.cross_validate(
        lambda rows, test_rows: fit_rows(rows).features([window_vectors[i] for i in test_rows])
    )
    fit_rows(data.rows_outside([])).save(folder, window)
    return FittedModel("vectors", features, _learning_curve(context, vectors))


def centroids(data: Dataset, vectors: Floats, rows: Rows) -> Floats:
    """Return the unit mean vector of each label's examples among these rows."""
    targets = data.targets[rows]
    weights = targets.multiply(1 / np.maximum(targets.sum(axis=1), 1)[:, None])
    return l2_normalize(np.asarray(weights.T @ vectors[rows], dtype=np.float32))


def build_embedding_head(
    data: Dataset, vectors: Floats, rows: Rows, head: Floats, bias: Floats
) -> EmbeddingHead:
    """Combine a linear head with the label vectors, and the centroids and neighbours of `rows`."""
    directions = [
        head,
        vectors[data.name_rows],
        vectors[data.description_rows],
        centroids(data, vectors, rows),
    ]
    by_label = data.targets[rows].T.tocsr()
    neighbour_rows = [
        rows[label_rows[:MAX_NEIGHBOURS_PER_LABEL]]
        for label_rows in np.split(by_label.indices, by_label.indptr[1:-1])
    ]
    return EmbeddingHead(
        directions=np.stack(directions, dtype=np.float32),
        bias=np.atleast_1d(bias).astype(np.float32),
        memory=snap_to_grid(vectors[np.concatenate(neighbour_rows)]),
        starts=np.cumsum([0, *map(len, neighbour_rows[:-1])]),
    )


def _learning_curve(context: TrainingContext, vectors: Floats) -> list[CurvePoint]:
    """Score a nearest-centroid model on growing subsets, to show whether more labels would pay."""
    data = context.data
    curve = []
    fold = next(fold for fold in context.held_out_folds if len(data.scorable_rows([fold])))
    train_rows = data.rows_outside([fold])
    test_rows = data.scorable_rows([fold])
    user_rows = train_rows[train_rows < data.n_user_examples]
    test_targets = data.targets[test_rows].toarray()
    for share in (0, 1 / 8, 1 / 4, 1 / 2, 1):
        subset = user_rows[: round(share * len(user_rows))]
        rows = np.concatenate([subset, data.name_rows, data.description_rows])
        similarities = vectors[test_rows] @ centroids(data, vectors, rows).T
        curve.append(CurvePoint(len(subset), mean_reciprocal_rank(similarities, test_targets)))
    return curve
