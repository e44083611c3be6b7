"""Runs a new version and the live one as the server would, and gathers the gate's evidence."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from rich.progress import Progress

from tagwell_core.text import text_key
from tagwell_models.classifiers.added_labels.classifier import base_of
from tagwell_models.classifiers.trained.classifier import TrainedClassifier
from tagwell_models.model_config import TaskOptions, TrainedConfig, Verdict
from tagwell_models.predictors import Predictor, load_predictor
from tagwell_models.registry import Manifest, Registry
from tagwell_models.settings import ModelSettings
from tagwell_trainers.data.examples import Example
from tagwell_trainers.engine.memory import free_memory
from tagwell_trainers.evaluation import gate
from tagwell_trainers.evaluation.metrics import Evaluation
from tagwell_trainers.evaluation.preview import (
    LabelIds,
    Preview,
    compare_labels,
    lost_untaught_labels,
    predict_labels,
)
from tagwell_trainers.request import TrainingRequest

MIN_EXAMPLES_OF_A_TRAINED_MODEL = 100
"""A version with fewer is little more than its prior, and is as easily replaced."""


@dataclass(frozen=True)
class Judgement:
    verdict: Verdict
    new: Evaluation
    live: Evaluation | None
    preview: Preview | None


def live_is_trained(registry: Registry, name: str) -> bool:
    """Return whether the task's live version has an ensemble that learnt from many examples."""
    live = registry.live(name)
    config = live.trained if live else None
    return bool(config and config.parts and config.examples >= MIN_EXAMPLES_OF_A_TRAINED_MODEL)


def judge_version(
    load_new: Callable[[], Predictor],
    held_out: Evaluation,
    request: TrainingRequest,
    registry: Registry,
    gate_set: Sequence[Example],
    progress: Progress,
) -> Judgement:
    """Judge a version on the gate set, and on live records, which have no labels to judge by."""
    live = registry.live(request.name)
    sample = request.sample if live else ()

    def evaluate(load: Callable[[], Predictor]) -> tuple[Evaluation, list[LabelIds]]:
        """Load a model, run it, and free it, since two large ones don't fit on a GPU."""
        predictor = load()
        sample_labels = predict_labels(predictor, sample)
        _forget_examples(predictor)
        predictions = gate.predict_examples(predictor, gate_set)
        pairs = list(progress.track(predictions, len(gate_set), description="gate: scoring"))
        del predictor, predictions
        free_memory()
        return Evaluation(pairs, request.taxonomy, request.task.multi_label), sample_labels

    new, new_labels = evaluate(load_new)
    target = request.task.precision
    if live is None:
        verdict = gate.verdict(new, None, held_out, False, gate.Targets(target, target))
        return Judgement(verdict, new, None, None)
    old, old_labels = evaluate(partial(load_predictor, registry, live, request.models))
    targets = gate.Targets(target, TaskOptions.of(live.config).precision)
    verdict = gate.verdict(new, old, held_out, live_is_trained(registry, request.name), targets)
    if not sample:
        return Judgement(verdict, new, old, None)

    preview = compare_labels(sample, old_labels, new_labels, request.taxonomy)
    reason = None
    if preview.loses_over(request.most_lost):
        reason = f"{preview.lost} of {preview.labelled} live records would lose their label"
    elif targets.new <= targets.live:
        # A record that the new data labels is meant to change.
        keys = {example.key for example in request.examples}
        before = [
            () if text_key(text) in keys else labels
            for text, labels in zip(sample, old_labels, strict=True)
        ]
        reason = lost_untaught_labels(before, new_labels, _untaught(request))
    return Judgement(
        Verdict(False, reason) if verdict.passed and reason else verdict, new, old, preview
    )


def _untaught(request: TrainingRequest) -> set[str]:
    """Return the labels that have no example, neither of their own nor of a label below them."""
    taxonomy = request.taxonomy
    taught = {label for example in request.examples for label in example.labels}
    above = {ancestor.id for label in taught for ancestor in taxonomy.ancestors(label)}
    return {label.id for label in taxonomy} - taught - above


def judge_copy(
    registry: Registry, copy: Manifest, live: Manifest, gate_file: Path, settings: ModelSettings
) -> Verdict:
    """Judge a copy of a trained version, which has another prior, on the stored gate set."""
    task = live.config_as(TrainedConfig).task
    taxonomy = registry.taxonomy(live)
    gate_set = gate.gate_set([], gate_file, taxonomy, task.multi_label)
    if not gate_set:
        return Verdict(True, "no row falls into the gate set, so there is nothing to compare")

    def evaluate(version: Manifest) -> Evaluation:
        free_memory()
        predictor = load_predictor(registry, version, settings)
        _forget_examples(predictor)
        pairs = list(gate.predict_examples(predictor, gate_set))
        return Evaluation(pairs, taxonomy, task.multi_label)

    targets = gate.Targets(task.precision, task.precision)
    return gate.compare(evaluate(copy), evaluate(live), targets)


def _forget_examples(predictor: Predictor) -> None:
    """Stop a model from looking the gate's rows up, which would make them all right."""
    base = base_of(predictor)
    if isinstance(base, TrainedClassifier):
        base.forget_examples()
