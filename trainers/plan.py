"""Which parts a run trains, and which folds it holds out to weigh them."""

from collections.abc import Callable
from dataclasses import dataclass

from models.errors import TagwellError
from models.settings import ModelSettings
from models.tasks import Task
from models.trained.pages import torch_device
from trainers.dataset import Dataset
from trainers.examples import FOLDS, GATE
from trainers.hardware import operations_a_second
from trainers.methods.table import FAST, METHODS, missing_extras
from trainers.settings import TrainingSettings

WORTH_TUNING = 1000
"""Examples. With fewer, too few can be held out to tell whether fine-tuning helped."""
OPERATIONS_A_CHARACTER = 1e8
"""What it takes to read a text twice with a small encoder and train on it for two epochs."""
HELD_OUT_FAST = 6000
HELD_OUT_TUNED = 200
MOST_FOLDS_TUNED = 3
MOST_CELLS = 3e6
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
            parts = [part for part in parts if part in FAST]
        elif torch_device(models).type == "cpu" or missing_extras("lora"):
            parts.remove("lora")
    return Plan(tuple(parts), _held_out(data, tuned=any(part not in FAST for part in parts)))


def _against_tuning(data: Dataset, settings: TrainingSettings, models: ModelSettings) -> str | None:
    if data.given < WORTH_TUNING:
        return f"it pays from about {WORTH_TUNING:,} examples"
    work = OPERATIONS_A_CHARACTER * sum(min(len(x), 5 * models.max_tokens) for x in data.texts())
    if work / operations_a_second(torch_device(models)) > 60 * settings.minutes:
        return f"on this machine it would not get far in {settings.minutes:g} minutes"
    return None


def _held_out(data: Dataset, tuned: bool) -> tuple[int, ...]:
    """A tuned part never learns from a held-out fold, so it is given few. The others refit."""
    wanted = HELD_OUT_TUNED if tuned else min(HELD_OUT_FAST, MOST_CELLS / len(data.labels))
    folds: list[int] = []
    for fold in range(GATE + 1, FOLDS):
        rows = len(data.scorable(folds)) if folds else 0
        if rows >= wanted or (tuned and rows and len(folds) >= MOST_FOLDS_TUNED):
            break
        folds.append(fold)
    if not len(data.scorable(folds)):
        raise TagwellError(
            "Too little data: no row with one clear label is left to calibrate on. "
            "If a text may have several labels at once, the task needs --multi-label."
        )
    return tuple(folds)
