"""Chooses which base models a run trains, and which folds it holds out to weigh them."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from tagwell_core.errors import TagwellError
from tagwell_models.classifiers.trained.torch_inputs import torch_device
from tagwell_models.encoders.loading import open_encoder
from tagwell_models.export.base_models import export_base
from tagwell_models.languages import ENGLISH, detect_language, languages_of
from tagwell_models.settings import ModelSettings
from tagwell_trainers.data.dataset import Dataset
from tagwell_trainers.data.examples import FOLDS, GATE
from tagwell_trainers.engine.devices import measure_flops
from tagwell_trainers.methods.registry import FINE_TUNED, METHODS, missing_extras
from tagwell_trainers.settings import TrainingSettings

MIN_EXAMPLES_TO_FINE_TUNE = 5000
"""Fine-tuning rules out cross-validation.

With fewer examples, one fold is too small to weigh the base models on, which costs more than
fine-tuning under a head gains.
"""
MIN_EXAMPLES_FOR_CONTRASTIVE = 800
MAX_CONTRASTIVE_CHARACTERS = 200
"""The mean length of a text. Of longer ones, a forward pass holds too few to be negatives."""
FLOPS_PER_CHARACTER = 1e8
"""The cost of encoding a text twice with a small encoder, and training on it for two epochs."""
MIN_EXAMPLES_FOR_LARGER = 200
MAX_LARGER_TIME_SHARE = 0.4
"""The share of the time budget that the larger encoder may take."""
MIN_FOREIGN_SHARE = 0.1
"""From this share of examples in other languages, the multilingual encoder is added."""
TIMED_TEXTS = 64
HELD_OUT_ROWS = 6000
HELD_OUT_ROWS_FINE_TUNED = 200
MAX_FOLDS_FINE_TUNED = 3
MAX_HELD_OUT_CELLS = 3e6
"""The limit on held-out rows times labels. Each fold is another fit for every label."""


@dataclass(frozen=True)
class Plan:
    parts: tuple[str, ...]
    """The names of the base models to train."""
    held_out_folds: tuple[int, ...]


def make_plan(
    method: str,
    data: Dataset,
    settings: TrainingSettings,
    models: ModelSettings,
    log: Callable[[str], None],
) -> Plan:
    """Plan a run. For `auto`, log the reason for each base model that is left out."""
    base_models = list(METHODS[method])
    if "multilingual" in base_models and not _needs_multilingual_encoder(data, models):
        base_models.remove("multilingual")
    if method == "auto":
        tuned = _fine_tuning_that_pays(data, models)
        reason = _reason_not_to_fine_tune(tuned, data, settings, models)
        if reason:
            log(f"No fine-tuning: {reason}.")
            tuned = []
        base_models = [name for name in base_models if name in tuned or name not in FINE_TUNED]
        reason = _reason_to_skip_larger(data, settings, models)
        if reason:
            log(f"No larger encoder: {reason}.")
            base_models.remove("larger")
    return Plan(
        tuple(base_models),
        _choose_held_out_folds(
            data, fine_tuned=any(base_model in FINE_TUNED for base_model in base_models)
        ),
    )


def _needs_multilingual_encoder(data: Dataset, models: ModelSettings) -> bool:
    if languages_of(models.encoder) != list(ENGLISH) or not models.multilingual_encoder:
        return False
    rows = range(0, data.n_user_examples, data.n_user_examples // 1000 + 1)
    found = map(detect_language, data.texts(rows))
    foreign = sum(language not in (None, *ENGLISH) for language in found)
    return foreign >= MIN_FOREIGN_SHARE * len(rows)


def _fine_tuning_that_pays(data: Dataset, models: ModelSettings) -> list[str]:
    """Return the fine-tuned base models that are worth trying on this much data."""
    if data.n_user_examples >= MIN_EXAMPLES_TO_FINE_TUNE:
        can_run_lora = torch_device(models).type != "cpu" and not missing_extras("lora")
        return ["encoder", "lora"] if can_run_lora else ["encoder"]
    texts = data.texts(range(data.n_user_examples))
    are_short = sum(map(len, texts)) <= MAX_CONTRASTIVE_CHARACTERS * len(texts)
    return ["contrastive"] if are_short and len(texts) >= MIN_EXAMPLES_FOR_CONTRASTIVE else []


def _reason_not_to_fine_tune(
    tuned: Sequence[str], data: Dataset, settings: TrainingSettings, models: ModelSettings
) -> str | None:
    if not tuned:
        return (
            f"it pays from about {MIN_EXAMPLES_FOR_CONTRASTIVE:,} short examples, "
            f"or {MIN_EXAMPLES_TO_FINE_TUNE:,} long ones"
        )
    flops = FLOPS_PER_CHARACTER * _count_characters(data.texts(), models)
    if flops / measure_flops(torch_device(models)) > 60 * settings.minutes:
        return f"on this machine it would not get far in {settings.minutes:g} minutes"
    return None


def _reason_to_skip_larger(
    data: Dataset, settings: TrainingSettings, models: ModelSettings
) -> str | None:
    """Return why the larger encoder is not worth trying, or None. It is timed on a sample."""
    if settings.larger in (None, models.encoder):
        return "training.larger names none"
    if data.n_user_examples < MIN_EXAMPLES_FOR_LARGER:
        return f"it takes about {MIN_EXAMPLES_FOR_LARGER} examples to tell whether it pays"
    try:
        encoder = open_encoder(export_base(str(settings.larger), "encoder"), models)
    except TagwellError as error:
        return str(error).partition("\n")[0].rstrip(".")
    texts = data.texts()
    sample = texts[:: math.ceil(len(texts) / TIMED_TEXTS)]
    started = time.monotonic()
    encoder.embed_windows(sample)
    minutes = (
        (time.monotonic() - started)
        / 60
        * _count_characters(texts, models)
        / _count_characters(sample, models)
    )
    if minutes > MAX_LARGER_TIME_SHARE * settings.minutes:
        return f"it would take {minutes:.0f} of the {settings.minutes:g} minutes"
    return None


def _count_characters(texts: Sequence[str], models: ModelSettings) -> int:
    """Estimate how many characters of the texts a model reads."""
    return sum(min(len(text), 5 * models.max_tokens) for text in texts)


def _choose_held_out_folds(data: Dataset, fine_tuned: bool) -> tuple[int, ...]:
    """Choose the folds to calibrate on.

    A fine-tuned model never learns from them, so it is given few. The other models are fitted again
    on all rows.
    """
    wanted = (
        HELD_OUT_ROWS_FINE_TUNED
        if fine_tuned
        else min(HELD_OUT_ROWS, MAX_HELD_OUT_CELLS / len(data.labels))
    )
    folds: list[int] = []
    for fold in range(GATE + 1, FOLDS):
        rows = len(data.scorable_rows(folds)) if folds else 0
        if rows >= wanted or (fine_tuned and rows and len(folds) >= MAX_FOLDS_FINE_TUNED):
            break
        folds.append(fold)
    if not len(data.scorable_rows(folds)):
        raise TagwellError(
            "Too little data: no row with one clear label is left to calibrate on. "
            "If a text may have several labels at once, the task needs --multi-label."
        )
    return tuple(folds)
