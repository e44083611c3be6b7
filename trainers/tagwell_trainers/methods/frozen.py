"""A sentence encoder as it is, under a head that is solved in one step."""

from pathlib import Path

import numpy as np
from sklearn.linear_model import Ridge

from tagwell_models.arrays import Floats, l2_normalize
from tagwell_models.classifiers.trained.embedding_head import EmbeddingHead
from tagwell_models.encoders.loading import open_encoder
from tagwell_models.encoders.text_encoder import mean_pool
from tagwell_models.export.base_models import export_base, link_files
from tagwell_trainers.context import CurvePoint, FittedModel, TrainingContext
from tagwell_trainers.data.dataset import Dataset, Rows
from tagwell_trainers.evaluation.calibration import reciprocal_rank

REMEMBERED = 200
"""The most examples of one label that a text is compared with."""


def learn(job: TrainingContext, folder: Path) -> FittedModel:
    return _learn(job, folder, job.models.encoder)


def learn_larger(job: TrainingContext, folder: Path) -> FittedModel:
    return _learn(job, folder, job.settings.larger or job.models.encoder)


def _learn(job: TrainingContext, folder: Path, base: str) -> FittedModel:
    link_files(export_base(base, "encoder"), folder)
    encoder, data = open_encoder(folder, job.models), job.data
    chunks = job.in_chunks(data.texts(), f"{folder.name}: reading")
    pages = [page for texts in chunks for page in encoder.embed_windows(texts)]
    vectors = mean_pool(pages)

    def fit(rows: Rows) -> EmbeddingHead:
        head = Ridge(alpha=1).fit(vectors[rows], data.targets[rows].toarray())
        return vector_model(data, vectors, rows, np.atleast_2d(head.coef_), head.intercept_)

    signals = job.cross_validate(lambda rows, scored: fit(rows).signals([pages[i] for i in scored]))
    fit(data.without([])).save(folder)
    return FittedModel("vectors", signals, _curve(job, vectors))


def centres(data: Dataset, vectors: Floats, rows: Rows) -> Floats:
    targets = data.targets[rows]
    shares = targets.multiply(1 / np.maximum(targets.sum(axis=1), 1)[:, None])
    return l2_normalize(np.asarray(shares.T @ vectors[rows], dtype=np.float32))


def vector_model(
    data: Dataset, vectors: Floats, rows: Rows, head: Floats, bias: Floats
) -> EmbeddingHead:
    directions = [
        head,
        vectors[data.names],
        vectors[data.descriptions],
        centres(data, vectors, rows),
    ]
    by_label = data.targets[rows].T.tocsr()
    members = [rows[own[:REMEMBERED]] for own in np.split(by_label.indices, by_label.indptr[1:-1])]
    return EmbeddingHead(
        directions=np.stack(directions, dtype=np.float32),
        bias=np.atleast_1d(bias).astype(np.float32),
        memory=vectors[np.concatenate(members)],
        starts=np.cumsum([0, *map(len, members[:-1])]),
    )


def _curve(job: TrainingContext, vectors: Floats) -> list[CurvePoint]:
    """Whether more labelling would pay, as the labels' centres show it."""
    data, curve = job.data, []
    fold = next(fold for fold in job.held_out_folds if len(data.scorable([fold])))
    rest, scored = data.without([fold]), data.scorable([fold])
    own, truth = rest[rest < data.given], data.targets[scored].toarray()
    for share in (0, 1 / 8, 1 / 4, 1 / 2, 1):
        some = own[: round(share * len(own))]
        found = centres(data, vectors, np.concatenate([some, data.names, data.descriptions]))
        curve.append(CurvePoint(len(some), reciprocal_rank(vectors[scored] @ found.T, truth)))
    return curve
