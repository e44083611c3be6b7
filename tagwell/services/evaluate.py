"""Scores a task's model on a user's labelled file."""

from pathlib import Path

import msgspec

from tagwell.cli.terminal import counting, emit, printable, say
from tagwell.config.home import Home
from tagwell.readers.examples import as_examples, read_labelled
from tagwell.readers.sources import name_of
from tagwell.services.bootstrap_models import ensure_model
from tagwell_core.errors import TagwellError
from tagwell_models.classifiers.trained.classifier import TrainedClassifier
from tagwell_models.predictors import load_predictor
from tagwell_trainers.data.examples import MAX_NAMED, name_lines
from tagwell_trainers.evaluation.gate import answers
from tagwell_trainers.evaluation.metrics import Evaluation
from tagwell_trainers.evaluation.report import write_report


def evaluate_file(
    home: Home, name: str, file: str, version: int | None, report: Path | None, as_json: bool
) -> None:
    task, registry = home.task(name), home.registry
    rows = read_labelled(file, task.fields)
    if version is None:
        ensure_model(home, name)
        version = registry.pointer(name).history[-1]
    manifest = registry.manifest(name, version)
    model, taxonomy = manifest.card.model, registry.taxonomy(manifest)
    examples = as_examples(file, rows, task, taxonomy)
    if unclear := [x.lines[0] for x in examples if len(x.labels) > 1 and not task.multi_label]:
        say(f"Left out for having several labels: {name_lines(unclear)}.")
        if not (examples := [x for x in examples if len(x.labels) == 1]):
            raise TagwellError(f"{name} gives one label, and no row has exactly one.")

    predictor = load_predictor(registry, manifest, home.settings.models)
    if isinstance(predictor, TrainedClassifier) and (
        seen := sum(predictor.knows(example.text) for example in examples)
    ):
        say(f"{seen:,} of the {len(examples):,} texts were trained on, so the scores run high.")
    pairs = list(counting(answers(predictor, examples), "rows"))
    evaluation = Evaluation(pairs, taxonomy, task.multi_label)
    scores, confusions = evaluation.scores(), evaluation.confusions()
    report = report or home.path / "reports" / f"{name}-{version}-eval.html"
    facts = [f"Scored on {name_of(file)}. A text that was trained on gets its known label."]
    title = f"Evaluation of {model}"
    write_report(report, title, facts, {model: scores}, evaluation, task.precision, {})
    say(f"Report: {report}")

    if as_json:
        details = {"confusions": confusions, "suspects": evaluation.suspects()}
        emit(msgspec.json.encode({"model": model, **scores, **details, "report": str(report)}))
        return
    lines = [model, *(f"  {measure:<15}{value:g}" for measure, value in scores.items())]
    lines += ["Worst confusions (rows, labelled -> predicted)"] if confusions else []
    lines += [
        printable(f"  {x.rows:>5}  {x.label or '(none)'} -> {x.predicted or '(none)'}")
        for x in confusions[:MAX_NAMED]
    ]
    emit("\n".join(lines).encode())
