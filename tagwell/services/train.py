"""Trains a task from a user's file, and promotes the result if it passes the gate."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from tagwell.cli.terminal import emit, printable, progress_bars, say
from tagwell.config.home import Home
from tagwell.config.settings import check_task_name
from tagwell.config.task_sync import adopt, training_lock
from tagwell.readers import examples as labelled
from tagwell.readers.rows import Row
from tagwell.readers.taxonomies import read_taxonomy
from tagwell.services.bootstrap_models import ensure_model
from tagwell.services.promotion_preview import sample_if_any, say_preview
from tagwell.services.taxonomy.edit import check_ids, current_taxonomy
from tagwell_core.errors import TagwellError
from tagwell_models.model_config import (
    TrainedConfig,
    Verdict,
)
from tagwell_models.registry import Manifest
from tagwell_models.tasks import Task
from tagwell_models.taxonomy.tree import Taxonomy
from tagwell_trainers.data import example_store
from tagwell_trainers.data.examples import (
    MAX_NAMED,
    Example,
    check_enough,
    lines_by_label,
    merge_duplicates,
    name_lines,
)
from tagwell_trainers.data.labels import collapse
from tagwell_trainers.evaluation import gate
from tagwell_trainers.evaluation.metrics import Evaluation
from tagwell_trainers.evaluation.report import write_report
from tagwell_trainers.evaluation.thresholds import NEVER
from tagwell_trainers.pipeline import TrainingOutcome, TrainingRequest, train

AMPLE = 50
"""A person's examples of a discovered label, from which its model-labelled ones are dropped."""


@dataclass(frozen=True)
class TrainOptions:
    """What the command line says. None leaves a thing as the settings have it."""

    method: str
    taxonomy: str | None
    multi_label: bool
    template: str | None
    precision: float | None
    minutes: float | None
    kafka: str | None


def train_file(home: Home, name: str, file: str, choices: TrainOptions) -> None:
    request = _request(home, name, file, choices)
    with training_lock(home, name):
        if name in home.settings.tasks:
            ensure_model(home, name)
        outcome = train_and_promote(home, request, replaces_taxonomy=bool(choices.taxonomy))
    emit_summary(home, outcome)


def emit_summary(home: Home, outcome: TrainingOutcome) -> None:
    manifest = outcome.manifest
    summary = {
        "model": manifest.card.model,
        "promoted": outcome.verdict.passed,
        "parts": manifest.config_as(TrainedConfig).parts,
        "scores": manifest.scores,
        "thresholds": manifest.thresholds,
        "report": str(_report_file(home, manifest)),
    }
    emit(msgspec.json.encode(summary))


def train_and_promote(
    home: Home, request: TrainingRequest, *, replaces_taxonomy: bool, attended: bool = True
) -> TrainingOutcome:
    """The version goes live if it passes the gate. The caller holds the task's `training_lock`."""
    name, workspace = request.name, home.training_folder(request.name)
    first_taxonomy = home.taxonomy(name).version if name in home.settings.tasks else None
    kept = workspace / gate.FILE
    gate_set = gate.gate_set(request.examples, kept, request.taxonomy, request.task.multi_label)
    epoch = home.registry.pointer(name).epoch
    example_store.keep(workspace, request.examples)
    with progress_bars() as progress:
        outcome = train(request, home.registry, gate_set, workspace, progress)
    if home.registry.pointer(name).epoch != epoch:
        overtaken = Verdict(False, "another version was made live during the run")
        outcome = replace(outcome, verdict=overtaken)
    manifest, verdict = outcome.manifest, outcome.verdict
    if min(manifest.thresholds.values()) == NEVER:
        say(
            f"No confidence reaches a precision of {request.task.precision:g}, so this model gives "
            "only known values. Add examples, or lower --precision."
        )
    report = _write_report(home, request, outcome)
    if outcome.preview:
        # A log is no place for what people wrote in a form.
        say_preview(outcome.preview, with_texts=attended)
    if verdict.passed:
        before = home.registry.live(name)
        home.registry.promote(name, manifest.version)
        # An edit of the taxonomy during the run is the user's latest word.
        unedited = first_taxonomy is None or home.taxonomy(name).version == first_taxonomy
        adopt(
            home,
            manifest,
            before,
            replace_taxonomy=replaces_taxonomy or unedited,
            started_with=home.settings.tasks.get(name),
        )
        gate.keep_gate_set(kept, gate_set)
    say(
        f"{manifest.card.model} {'is live' if verdict.passed else 'is not live'}: {verdict.reason}."
    )
    if not verdict.passed:
        say(f"To use it all the same: tagwell models promote {name} {manifest.version}")
    say(f"Report: {report}")
    return outcome


def _request(home: Home, name: str, file: str, choices: TrainOptions) -> TrainingRequest:
    check_task_name(name)
    known = home.settings.tasks.get(name, Task(""))
    rows = labelled.read_labelled(
        file, Task("", template=choices.template or known.template).fields
    )
    task = _task(home, name, rows, choices)
    taxonomy = _taxonomy(home, name, rows, task, choices)
    found = labelled.as_examples(file, rows, task, taxonomy)
    examples, conflicts = merge_duplicates(found, task.multi_label)
    check_enough(examples, task.multi_label)
    earlier = example_store.recall(home.training_folder(name), home.registry.live(name), taxonomy)
    if more := example_store.top_up(examples, [x for x in earlier if x.by_model], enough=AMPLE):
        say(f"Kept {len(more):,} model-labelled examples, of labels that the file has few of.")
        examples += more
    settings = home.settings.training
    settings = msgspec.structs.replace(settings, minutes=choices.minutes or settings.minutes)
    _say_conflicts(conflicts)
    _say_scarce(examples, taxonomy, settings.fewest_examples)
    say(
        f"Training {name} on {len(examples):,} texts with {len(lines_by_label(examples)):,} labels."
    )
    sample, models = sample_if_any(home, name, task, choices.kafka), home.settings.models
    return TrainingRequest(
        name,
        task,
        taxonomy,
        examples,
        choices.method,
        settings,
        models,
        sample=sample,
        replaced_precision=known.precision if known.precision != task.precision else None,
    )


def _task(home: Home, name: str, rows: Sequence[Row], choices: TrainOptions) -> Task:
    template = choices.template and choices.template.replace("\\n", "\n")
    if (task := home.settings.tasks.get(name)) is None:
        task = Task(
            taxonomy=f"taxonomies/{name}.yaml",
            template=template or labelled.template_for(rows),
            multi_label=choices.multi_label or labelled.looks_multi_label(rows),
        )
        kind = "several labels" if task.multi_label else "one label"
        say(f"{name} is a new task: it reads {task.template!r} and gives {kind}.")
    task = msgspec.structs.replace(
        task,
        template=template or task.template,
        multi_label=choices.multi_label or task.multi_label,
        precision=choices.precision or task.precision,
    )
    if not task.fields or set(task.fields) & set(labelled.LABEL_COLUMNS):
        raise TagwellError(
            "The template must name the columns to read, and not the label: --template '{column}'."
        )
    return task


def _taxonomy(
    home: Home, name: str, rows: Sequence[Row], task: Task, choices: TrainOptions
) -> Taxonomy:
    current = [home.taxonomy(name)] if name in home.settings.tasks else []
    if choices.taxonomy:
        taxonomy = read_taxonomy(choices.taxonomy)
    elif current:
        taxonomy = current_taxonomy(home, name)
    else:
        taxonomy = labelled.taxonomy_from(rows, task.multi_label)
    check_ids(home, name, taxonomy)
    if gone := [label.id for old in current for label in old if label.id not in taxonomy]:
        say(f"{len(gone):,} labels of {name}, such as {gone[0]!r}, are not in the new taxonomy.")
    return taxonomy


def _say_conflicts(conflicts: Sequence[Example]) -> None:
    if conflicts:
        say(f"Texts with conflicting labels: {len(conflicts):,}. The commoner label is used.")
    for example in conflicts[:MAX_NAMED]:
        labels = ", ".join(example.labels)
        say(printable(f"  {name_lines(example.lines)}: {example.text[:60]!r} is {labels}"))


def _say_scarce(examples: Sequence[Example], taxonomy: Taxonomy, fewest: int) -> None:
    lines, collapsed = lines_by_label(examples), collapse(taxonomy, examples, fewest)
    if collapsed:
        say(f"Labels with under {fewest} examples, answered as their parent: {len(collapsed):,}.")
    for label in [label for label in lines if label in collapsed][:MAX_NAMED]:
        say(printable(f"  {name_lines(lines[label])}: {label} goes to {collapsed[label]}"))
    if alone := [x for x, at in lines.items() if 0 < len(at) < fewest and not taxonomy[x].parent]:
        say(f"Labels with under {fewest} examples and no parent to go to: {len(alone):,}.")
    for label in alone[:MAX_NAMED]:
        say(printable(f"  {name_lines(lines[label])}: {label}"))


def _write_report(home: Home, request: TrainingRequest, outcome: TrainingOutcome) -> Path:
    manifest, verdict = outcome.manifest, outcome.verdict
    columns = {
        "gate set, as served": outcome.gate,
        "gate set, the live model": outcome.live,
        "held out for calibration": outcome.held_out,
    }
    thresholds = ", ".join(f"{name} {value:.2f}" for name, value in manifest.thresholds.items())
    facts = [
        f"{'Promoted' if verdict.passed else 'Not promoted'}: {verdict.reason}.",
        f"Method {request.method}, on {len(request.examples):,} texts. "
        f"Parts trained: {', '.join(outcome.curves)}. "
        f"Kept: {', '.join(manifest.config_as(TrainedConfig).parts)}.",
        f"Thresholds for a precision of {request.task.precision:g}: {thresholds}.",
        "The lists below are drawn from the rows that were held out or in the gate set.",
    ]
    unseen = [*outcome.gate.pairs, *outcome.held_out.pairs]
    path = _report_file(home, manifest)
    write_report(
        path,
        f"Training of {manifest.card.model}",
        facts,
        {title: found.scores() for title, found in columns.items() if found and found.pairs},
        Evaluation(unseen, request.taxonomy, request.task.multi_label),
        request.task.precision,
        outcome.curves,
    )
    return path


def _report_file(home: Home, manifest: Manifest) -> Path:
    return home.path / "reports" / f"{manifest.name}-{manifest.version}.html"
