"""Trains a run's parts one after the other. One that was finished before is not trained again."""

import shutil
import time
from collections.abc import Sequence

import msgspec
import numpy as np
import torch
from safetensors import safe_open
from safetensors.numpy import save_file

from tagwell_core.atomic import atomic_path
from tagwell_core.errors import TagwellError
from tagwell_trainers.context import CurvePoint, FittedModel, TrainingContext
from tagwell_trainers.engine.memory import free_memory
from tagwell_trainers.methods.registry import TUNED, learner

WORTH_STARTING = 120
"""Seconds."""


def fit_base_models(
    job: TrainingContext, parts: Sequence[str], *, optional: Sequence[str]
) -> dict[str, FittedModel]:
    fitted = {}
    for part in parts:
        if found := _read(job, part):
            job.say(f"{part}: kept from the interrupted run.")
            fitted[part] = found
        elif part in optional and job.seconds_left < WORTH_STARTING:
            job.say(f"{part}: left out, since the time budget is spent.")
        else:
            fitted[part] = _train(job, part)
            if part in TUNED:
                free_memory()
    return fitted


def _train(job: TrainingContext, part: str) -> FittedModel:
    folder, began = job.work / part, time.monotonic()
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    torch.manual_seed(job.settings.seed)
    try:
        fitted = learner(part)(job, folder)
    except torch.OutOfMemoryError as error:
        raise TagwellError(
            f"{part} does not fit into the GPU's memory. "
            "Choose a smaller base model, lower models.max_tokens, or use --method qlora."
        ) from error
    notes = {"kind": fitted.kind, "curve": msgspec.json.encode(fitted.curve).decode()}
    with atomic_path(job.work / f"{part}.safetensors") as partial:
        save_file({"signals": np.ascontiguousarray(fitted.signals)}, partial, notes)
    job.say(f"{part}: trained in {time.monotonic() - began:.0f} s.")
    return fitted


def _read(job: TrainingContext, part: str) -> FittedModel | None:
    if not (path := job.work / f"{part}.safetensors").is_file():
        return None
    with safe_open(path, "np") as file:
        notes = file.metadata()
        curve = msgspec.json.decode(notes["curve"], type=list[CurvePoint])
        return FittedModel(notes["kind"], file.get_tensor("signals"), curve)
