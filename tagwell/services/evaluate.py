"""Scores a task's model on a user's labelled file."""

from dataclasses import dataclass
from pathlib import Path

from tagwell.config.home import Home
from tagwell.readers.examples import as_examples, read_labelled
from tagwell.readers.sources import name_of
from tagwell.reporting import Reporter
from tagwell.services.bootstrap_models import ensure_model
from tagwell_core.errors import TagwellError
from tagwell_models.classifiers.added_labels.classifier import base_of
from tagwell_models.classifiers.trained.classifier import TrainedClassifier
from tagwell_models.predictors import load_predictor
from tagwell_trainers.data.examples import format_lines
from tagwell_trainers.evaluation.gate import predict_examples
from tagwell_trainers.evaluation.metrics import Evaluation
from tagwell_trainers.evaluation.report import write_report


@dataclass(frozen=True)
class EvaluationResult:
    model: str
    scores: dict[str, float]
    evaluation: Evaluation
    report: Path


def evaluate_file(
    home: Home, name: str, file: str, version: int | None, report: Path | None, reporter: Reporter
) -> EvaluationResult:
    """Score a version, by default the live one, and write the HTML report."""
    task = home.task(name)
    registry = home.registry
    rows = read_labelled(file, task, home.taxonomy(name), reporter)
    if version is None:
        ensure_model(home, name)
        version = registry.pointer(name).history[-1]
    manifest = registry.manifest(name, version)
    model = manifest.card.model
    taxonomy = registry.taxonomy(manifest)
    examples = as_examples(file, rows, task, taxonomy, reporter)
    ambiguous_lines = [example.lines[0] for example in examples if len(example.labels) > 1]
    if ambiguous_lines and not task.multi_label:
        reporter.notice(f"Left out for having several labels: {format_lines(ambiguous_lines)}.")
        examples = [example for example in examples if len(example.labels) <= 1]
        if not examples:
            raise TagwellError(f"{name} gives one label, and no row has exactly one.")

    predictor = load_predictor(registry, manifest, home.settings.models)
    base = base_of(predictor)
    if isinstance(base, TrainedClassifier):
        seen = sum(base.knows(example.text) for example in examples)
        if seen:
            reporter.notice(
                f"{seen:,} of the {len(examples):,} texts were trained on, so the scores run high."
            )
    pairs = list(reporter.counting(predict_examples(predictor, examples), "rows"))
    evaluation = Evaluation(pairs, taxonomy, task.multi_label)
    scores = evaluation.scores()
    report = report or home.path / "reports" / f"{name}-{version}-eval.html"
    facts = [f"Scored on {name_of(file)}. A text that was trained on gets its known label."]
    title = f"Evaluation of {model}"
    write_report(report, title, facts, {model: scores}, evaluation, task.precision, {})
    return EvaluationResult(model, scores, evaluation, report)
