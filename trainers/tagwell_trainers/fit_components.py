"""Trains a run's base models in turn, and skips those that an interrupted run finished."""

import shutil
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import msgspec
import numpy as np
import torch
from safetensors import safe_open
from safetensors.numpy import save_file

from tagwell_core.atomic import atomic_path
from tagwell_core.errors import TagwellError
from tagwell_models.arrays import Floats
from tagwell_models.classifiers.trained.ensemble import load_scorer
from tagwell_trainers.context import SCORE_AS_SERVED, CurvePoint, FittedModel, TrainingContext
from tagwell_trainers.engine.memory import free_memory
from tagwell_trainers.methods.registry import FINE_TUNED, load_trainer

MIN_SECONDS_TO_START = 120
"""An optional base model is left out if less time than this remains."""


def fit_base_models(
    context: TrainingContext, base_models: Sequence[str], *, optional: Sequence[str]
) -> dict[str, FittedModel]:
    """Train each base model into its own folder under `context.work`.

    Those in `optional` are left out once the time budget is spent.
    """
    fitted = {}
    for base_model in base_models:
        finished = _load_finished(context, base_model)
        if finished:
            context.log(f"{base_model}: kept from the interrupted run.")
            fitted[base_model] = finished
        elif base_model in optional and context.seconds_left < MIN_SECONDS_TO_START:
            context.log(f"{base_model}: left out, since the time budget is spent.")
        else:
            fitted[base_model] = _train(context, base_model)
            if base_model in FINE_TUNED:
                free_memory()
    return fitted


def _train(context: TrainingContext, base_model: str) -> FittedModel:
    """Train one base model, and record its result so that a resumed run can skip it."""
    folder = context.work / base_model
    started = time.monotonic()
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    torch.manual_seed(context.settings.seed)
    try:
        fitted = load_trainer(base_model)(context, folder)
        if fitted.features is SCORE_AS_SERVED:
            free_memory()
            fitted = replace(fitted, features=_score_as_served(context, folder, fitted.kind))
    except torch.OutOfMemoryError as error:
        raise TagwellError(
            f"{base_model} does not fit into the GPU's memory. "
            "Choose a smaller base model, lower models.max_tokens, or use --method qlora."
        ) from error
    metadata = {"kind": fitted.kind, "curve": msgspec.json.encode(fitted.curve).decode()}
    with atomic_path(context.work / f"{base_model}.safetensors") as partial:
        save_file({"signals": np.ascontiguousarray(fitted.features)}, partial, metadata)
    context.log(f"{base_model}: trained in {time.monotonic() - started:.0f} s.")
    return fitted


def _score_as_served(context: TrainingContext, folder: Path, kind: str) -> Floats:
    """Return the held-out rows' features from a stored model, in the precision that serves it."""
    scorer = load_scorer(folder, kind, context.models)
    texts = context.data.texts(context.held_out)
    chunks = context.track_chunks(texts, f"{folder.name}: scoring", size=32)
    return np.concatenate(list(map(scorer.features, chunks)))


def _load_finished(context: TrainingContext, base_model: str) -> FittedModel | None:
    """Return the recorded result of a base model, or None if it was not finished."""
    path = context.work / f"{base_model}.safetensors"
    if not path.is_file():
        return None
    with safe_open(path, "np") as file:
        metadata = file.metadata()
        curve = msgspec.json.decode(metadata["curve"], type=list[CurvePoint])
        return FittedModel(metadata["kind"], file.get_tensor("signals"), curve)
