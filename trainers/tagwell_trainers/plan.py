"""Which parts a run trains, and which folds it holds out to weigh them."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from tagwell_core.errors import TagwellError
from tagwell_models.classifiers.trained.torch_inputs import torch_device
from tagwell_models.encoders.loading import open_encoder
from tagwell_models.export.base_models import export_base
from tagwell_models.settings import ModelSettings
from tagwell_models.tasks import Task
from tagwell_trainers.data.dataset import Dataset
from tagwell_trainers.data.examples import FOLDS, GATE
from tagwell_trainers.engine.devices import operations_a_second
from tagwell_trainers.methods.registry import METHODS, TUNED, missing_extras
from tagwell_trainers.settings import TrainingSettings

WORTH_TUNING = 5000
"""Examples. A tuned part rules out cross-validation, and with fewer one fold is too small to weigh
the parts on: that costs more than the tuning gains."""
OPERATIONS_A_CHARACTER = 1e8
"""What it takes to read a text twice with a small encoder and train on it for two epochs."""
WORTH_LARGER = 200
LARGER_SHARE = 0.4
"""Of the time budget."""
TIMED_TEXTS = 64
HELD_OUT_FAST = 6000
HELD_OUT_TUNED = 200
MAX_FOLDS_TUNED = 3
MAX_CELLS = 3e6
"""Held-out rows times labels. Each further fold is another fit for every label."""


@dataclass(frozen=True)
class Plan:
    parts: tuple[str, ...]
    held_out_folds: tuple[int, ...]


def make_plan(
    method: str,
    task: Task,
    data: Dataset,
    settings: TrainingSettings,
    models: ModelSettings,
    say: Callable[[str], None],
) -> Plan:
    parts = [x for x in METHODS[method] if x != "matcher" or task.matcher != "meaning"]
    if method == "auto":
        if cause := _against_tuning(data, settings, models):
            say(f"No fine-tuning: {cause}.")
            parts = [part for part in parts if part not in TUNED]
        elif torch_device(models).type == "cpu" or missing_extras("lora"):
            parts.remove("lora")
        if cause := _against_larger(data, settings, models):
            say(f"No larger encoder: {cause}.")
            parts.remove("larger")
    return Plan(tuple(parts), _held_out(data, tuned=any(part in TUNED for part in parts)))


def _against_tuning(data: Dataset, settings: TrainingSettings, models: ModelSettings) -> str | None:
    if data.given < WORTH_TUNING:
        return f"it pays from about {WORTH_TUNING:,} examples"
    work = OPERATIONS_A_CHARACTER * _size(data.texts(), models)
    if work / operations_a_second(torch_device(models)) > 60 * settings.minutes:
        return f"on this machine it would not get far in {settings.minutes:g} minutes"
    return None


def _against_larger(data: Dataset, settings: TrainingSettings, models: ModelSettings) -> str | None:
    if settings.larger in (None, models.encoder):
        return "training.larger names none"
    if data.given < WORTH_LARGER:
        return f"it takes about {WORTH_LARGER} examples to tell whether it pays"
    try:
        encoder = open_encoder(export_base(str(settings.larger), "encoder"), models)
    except TagwellError as error:
        return str(error).partition("\n")[0].rstrip(".")
    texts = data.texts()
    sample, began = texts[:: -(-len(texts) // TIMED_TEXTS)], time.monotonic()
    encoder.embed_windows(sample)
    minutes = (time.monotonic() - began) / 60 * _size(texts, models) / _size(sample, models)
    if minutes > LARGER_SHARE * settings.minutes:
        return f"it would take {minutes:.0f} of the {settings.minutes:g} minutes"
    return None


def _size(texts: Sequence[str], models: ModelSettings) -> int:
    return sum(min(len(text), 5 * models.max_tokens) for text in texts)


def _held_out(data: Dataset, tuned: bool) -> tuple[int, ...]:
    """A tuned part never learns from a held-out fold, so it is given few. The others refit."""
    wanted = HELD_OUT_TUNED if tuned else min(HELD_OUT_FAST, MAX_CELLS / len(data.labels))
    folds: list[int] = []
    for fold in range(GATE + 1, FOLDS):
        rows = len(data.scorable(folds)) if folds else 0
        if rows >= wanted or (tuned and rows and len(folds) >= MAX_FOLDS_TUNED):
            break
        folds.append(fold)
    if not len(data.scorable(folds)):
        raise TagwellError(
            "Too little data: no row with one clear label is left to calibrate on. "
            "If a text may have several labels at once, the task needs --multi-label."
        )
    return tuple(folds)
