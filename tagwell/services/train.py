"""Trains a task from a user's file, and promotes the result if it passes the gate."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from tagwell.config.home import Home
from tagwell.config.settings import check_task_name
from tagwell.config.task_sync import training_lock
from tagwell.readers import examples as labelled
from tagwell.readers.rows import Row
from tagwell.readers.taxonomies import read_taxonomy
from tagwell.reporting import Reporter, printable
from tagwell.services.bootstrap_models import ensure_model
from tagwell.services.promote import Promotion, PromotionCause, promote
from tagwell.services.promotion_preview import describe_preview, sample_live_texts
from tagwell.services.taxonomy.edit import check_ids, current_taxonomy
from tagwell.services.training_summary import TrainingSummary
from tagwell_core.errors import TagwellError
from tagwell_core.plurals import counted
from tagwell_models.model_config import TrainedConfig, Verdict
from tagwell_models.tasks import Task
from tagwell_models.taxonomy.tree import Taxonomy
from tagwell_trainers.data import example_store
from tagwell_trainers.data.examples import (
    MAX_LISTED_LINES,
    Example,
    check_enough,
    format_lines,
    lines_by_label,
    merge_duplicates,
)
from tagwell_trainers.data.labels import collapse
from tagwell_trainers.evaluation import gate
from tagwell_trainers.evaluation.judging import live_is_trained
from tagwell_trainers.evaluation.metrics import Evaluation
from tagwell_trainers.evaluation.report import write_report
from tagwell_trainers.evaluation.thresholds import NEVER
from tagwell_trainers.fit_ensemble import MIN_ROWS_TO_CALIBRATE
from tagwell_trainers.pipeline import TrainingOutcome, train
from tagwell_trainers.request import TrainingRequest

ENOUGH_USER_EXAMPLES = 50
"""Once the user has given this many examples of a label, its model-labelled ones are dropped."""


@dataclass(frozen=True, kw_only=True)
class TrainOptions:
    """The options of `tagwell train`. None leaves a value as the settings have it."""

    method: str
    taxonomy: str | None
    multi_label: bool
    add: bool
    template: str | None
    precision: float | None
    minutes: float | None
    kafka: str | None


@dataclass(frozen=True)
class TrainingResult:
    outcome: TrainingOutcome
    promotion: Promotion | None
    """None if the version did not pass the gate."""
    summary: TrainingSummary


def train_file(
    home: Home, name: str, file: str, options: TrainOptions, reporter: Reporter
) -> TrainingSummary:
    """Train a task on a file of labelled rows. A task that the settings lack is added."""
    check_task_name(name)
    cause = PromotionCause("train", replaces_taxonomy=bool(options.taxonomy))
    with training_lock(home, name):
        # The request holds earlier examples, which only the lock keeps from changing.
        request = _build_request(home, name, file, options, reporter)
        if name in home.settings.tasks:
            ensure_model(home, name)
        result = train_and_promote(home, request, cause, reporter)
        if result.promotion:
            return result.summary
        if live_is_trained(home.registry, name):
            if not options.add:
                reporter.notice(
                    "The file replaces the live model's examples, unless you use --add."
                )
        elif result.summary.parts and (name in home.settings.tasks or options.taxonomy):
            reporter.notice("Trying a version that only looks up the file's values.")
            lookup = replace(request, known_values_only=True)
            result = train_and_promote(home, lookup, cause, reporter)
        return result.summary


def train_and_promote(
    home: Home,
    request: TrainingRequest,
    cause: PromotionCause,
    reporter: Reporter,
    *,
    attended: bool = True,
) -> TrainingResult:
    """Train a version, write its report, and promote it if it passes the gate.

    The caller holds the task's `training_lock`. Unless the run is `attended` its notices go to a
    log, so they leave out what people wrote in forms.
    """
    name = request.name
    request = replace(request, starter_examples=home.starter_examples(request.taxonomy))
    examples_key = f"training/{name}"
    task_at_start = home.settings.tasks.get(name)
    taxonomy_at_start = home.taxonomy(name).version if task_at_start else None
    gate_file = home.training_folder(name) / gate.FILE
    gate_set = gate.gate_set(
        request.examples, gate_file, request.taxonomy, request.task.multi_label
    )
    epoch_at_start = home.registry.pointer(name).epoch
    with home.store.editing(examples_key) as workspace:
        example_store.save(workspace, request.examples)
    with reporter.progress_bars() as progress:
        outcome = train(request, home.registry, gate_set, home.checkpoint_folder(name), progress)
    home.store.refresh()
    if home.registry.pointer(name).epoch != epoch_at_start:
        overtaken = Verdict(False, "another version was made live during the run")
        outcome = replace(outcome, verdict=overtaken)
    manifest = outcome.manifest
    if min(manifest.thresholds.values()) == NEVER:
        reporter.notice(
            f"No confidence reaches a precision of {request.task.precision:g}, so the examples "
            "teach only their own values. Add examples, or lower --precision."
        )
    report = _write_report(home, request, outcome)
    if outcome.preview:
        reporter.notice(describe_preview(outcome.preview, with_texts=attended))

    promotion = None
    if outcome.verdict.passed:
        # An edit of the taxonomy during the run is the user's latest word.
        unedited = taxonomy_at_start is None or home.taxonomy(name).version == taxonomy_at_start
        replaces = cause.replaces_taxonomy or unedited
        cause = replace(cause, replaces_taxonomy=replaces, task_at_start=task_at_start)
        promotion = promote(home, manifest, cause, reporter)
        with home.store.writing(f"{examples_key}/{gate.FILE}") as path:
            gate.save_gate_set(path, gate_set)
        reporter.notice(f"{manifest.card.model} is live: {outcome.verdict.reason}.")
    else:
        reporter.notice(f"{manifest.card.model} is not live: {outcome.verdict.reason}.")
        reporter.notice(f"To use it all the same: tagwell models promote {name} {manifest.version}")
    reporter.notice(_describe_precision(outcome))
    reporter.notice(f"Report: {report}")
    summary = TrainingSummary(
        model=manifest.card.model,
        promoted=outcome.verdict.passed,
        calibrated=manifest.calibrated,
        parts=manifest.config_as(TrainedConfig).parts,
        scores=manifest.scores,
        thresholds=manifest.thresholds,
        report=str(report),
    )
    return TrainingResult(outcome, promotion, summary)


def _build_request(
    home: Home, name: str, file: str, options: TrainOptions, reporter: Reporter
) -> TrainingRequest:
    """Read and check the file, and gather all that the training pipeline needs."""
    configured = home.settings.tasks.get(name, Task(""))
    given_taxonomy = _given_taxonomy(home, name, options)
    reads = Task("", template=options.template or configured.template)
    rows = labelled.read_labelled(file, reads, given_taxonomy, reporter)
    task = _resolve_task(home, name, rows, options, reporter)
    taxonomy = given_taxonomy or labelled.taxonomy_from(rows, task.multi_label)
    _check_taxonomy(home, name, taxonomy, reporter)
    from_file = labelled.as_examples(file, rows, task, taxonomy, reporter)
    examples, conflicts = merge_duplicates(from_file, task.multi_label)
    if given_taxonomy is None:
        check_enough(examples, task.multi_label)
    live = home.registry.live(name)
    earlier = example_store.load(home.training_folder(name), live, taxonomy)
    if options.add and live:
        earlier = example_store.load_required(home.training_folder(name), live, taxonomy)
        by_key = {example.key: example for example in (*earlier, *examples)}
        examples = [example for _, example in sorted(by_key.items())]
    model_labelled = [example for example in earlier if example.by_model]
    kept = example_store.top_up(examples, model_labelled, enough=ENOUGH_USER_EXAMPLES)
    if kept:
        reporter.notice(
            f"Kept {len(kept):,} model-labelled examples, of labels that the file has few of."
        )
        examples += kept
    settings = home.settings.training
    settings = msgspec.structs.replace(settings, minutes=options.minutes or settings.minutes)
    _report_conflicts(conflicts, reporter)
    _report_rare_labels(examples, taxonomy, settings.fewest_examples, reporter)
    labels = counted(len(lines_by_label(examples)), "label")
    reporter.notice(f"Training {name} on {counted(len(examples), 'text')} with {labels}.")
    n_off_topic = sum(not example.labels for example in examples)
    if n_off_topic and not task.multi_label:
        reporter.notice(f"Texts that are marked as having no label: {n_off_topic:,}.")
    return TrainingRequest(
        name,
        task,
        taxonomy,
        examples,
        options.method,
        settings,
        home.settings.models,
        sample=sample_live_texts(home, name, task, options.kafka, reporter),
        replaced_precision=configured.precision if configured.precision != task.precision else None,
    )


def _resolve_task(
    home: Home, name: str, rows: Sequence[Row], options: TrainOptions, reporter: Reporter
) -> Task:
    """Return the configured task, or a new one that suits the rows, with the options applied."""
    template = options.template and options.template.replace("\\n", "\n")
    task = home.settings.tasks.get(name)
    if task is None:
        task = Task(
            taxonomy=f"taxonomies/{name}.yaml",
            template=template or labelled.template_for(rows),
            multi_label=options.multi_label or labelled.looks_multi_label(rows),
        )
        kind = "several labels" if task.multi_label else "one label"
        reporter.notice(f"{name} is a new task: it reads {task.template!r} and gives {kind}.")
    task = msgspec.structs.replace(
        task,
        template=template or task.template,
        multi_label=options.multi_label or task.multi_label,
        precision=options.precision or task.precision,
    )
    if not task.fields or set(task.fields) & set(labelled.LABEL_COLUMNS):
        raise TagwellError(
            "The template must name the columns to read, and not the label: --template '{column}'."
        )
    return task


def _given_taxonomy(home: Home, name: str, options: TrainOptions) -> Taxonomy | None:
    """Return the taxonomy of the option, else the task's own, else None."""
    if options.taxonomy:
        return read_taxonomy(options.taxonomy)
    return current_taxonomy(home, name) if name in home.settings.tasks else None


def _check_taxonomy(home: Home, name: str, taxonomy: Taxonomy, reporter: Reporter) -> None:
    """Refuse an id with a new meaning, and report the task's labels that are dropped."""
    written = home.taxonomy(name) if name in home.settings.tasks else None
    check_ids(home, name, taxonomy)
    dropped = [label.id for label in written or () if label.id not in taxonomy]
    if dropped:
        reporter.notice(
            f"{len(dropped):,} labels of {name}, such as {dropped[0]!r}, "
            "are not in the new taxonomy."
        )


def _report_conflicts(conflicts: Sequence[Example], reporter: Reporter) -> None:
    if conflicts:
        reporter.notice(
            f"Texts with conflicting labels: {len(conflicts):,}. The commoner label is used."
        )
    for example in conflicts[:MAX_LISTED_LINES]:
        labels = ", ".join(example.labels) + (" or none" if len(example.labels) == 1 else "")
        where = format_lines(example.lines)
        reporter.notice(printable(f"  {where}: {example.text[:60]!r} is {labels}"))


def _report_rare_labels(
    examples: Sequence[Example], taxonomy: Taxonomy, min_examples: int, reporter: Reporter
) -> None:
    lines = lines_by_label(examples)
    collapsed = collapse(taxonomy, examples, min_examples)
    rare = f"Labels with under {min_examples} examples"
    if collapsed:
        reporter.notice(f"{rare}, answered as their parent: {len(collapsed):,}.")
    for label in [label for label in lines if label in collapsed][:MAX_LISTED_LINES]:
        reporter.notice(printable(f"  {_where(lines[label])}: {label} goes to {collapsed[label]}"))
    counts = Counter(label for example in examples for label in example.labels)
    scarce = [label for label in lines if counts[label] < min_examples]
    parentless = [label for label in scarce if not taxonomy[label].parent]
    if parentless:
        reporter.notice(f"{rare} and no parent to go to: {len(parentless):,}.")
    for label in parentless[:MAX_LISTED_LINES]:
        reporter.notice(printable(f"  {_where(lines[label])}: {label}"))


def _where(lines: Sequence[int]) -> str:
    """Name the lines of a label's examples. Those that are kept from an earlier run have none."""
    return format_lines(lines) if lines else "from earlier runs"


def _describe_precision(outcome: TrainingOutcome) -> str:
    """Say how precise the version is on rows that it has not seen, and how sure that is."""
    held_out = [] if outcome.has_hard_examples else outcome.held_out.pairs
    unseen = replace(outcome.gate, pairs=[*outcome.gate.pairs, *held_out])
    scores = unseen.scores()
    rows = counted(len(unseen.pairs), "row")
    if not unseen.pairs:
        measured = "There are too few rows to measure its precision."
    elif not scores["coverage"]:
        measured = f"On {rows} that it has not seen, it gives no answer."
    else:
        measured = (
            f"On {rows} that it has not seen, it answers "
            f"{scores['coverage']:.0%} with a precision of {scores['precision']:.2f} "
            f"(95% interval: {scores['precision_low']:.2f} to {scores['precision_high']:.2f})."
        )
    if outcome.manifest.calibrated:
        return measured
    return f"{measured} It is not calibrated, which takes {MIN_ROWS_TO_CALIBRATE} held-out labels."


def _write_report(home: Home, request: TrainingRequest, outcome: TrainingOutcome) -> Path:
    """Write the run's HTML report, and return its path."""
    manifest = outcome.manifest
    verdict = outcome.verdict
    columns = {
        "gate set, as served": outcome.gate,
        "gate set, the live model": outcome.live,
        "held out for calibration": outcome.held_out,
    }
    thresholds = ", ".join(f"{name} {value:.2f}" for name, value in manifest.thresholds.items())
    facts = [
        f"{'Promoted' if verdict.passed else 'Not promoted'}: {verdict.reason}.",
        f"Method {request.method}, on {len(request.examples):,} texts. "
        f"Base models trained: {', '.join(outcome.curves) or 'none'}. "
        f"Kept: {', '.join(manifest.config_as(TrainedConfig).parts) or 'none'}.",
        _describe_precision(outcome),
        f"Thresholds for a precision of {request.task.precision:g}: {thresholds}.",
        "The lists below are drawn from the rows that were held out or in the gate set.",
    ]
    unseen = [*outcome.gate.pairs, *outcome.held_out.pairs]
    key = f"reports/{manifest.name}-{manifest.version}.html"
    with home.store.writing(key) as path:
        write_report(
            path,
            f"Training of {manifest.card.model}",
            facts,
            {
                title: result.scores()
                for title, result in columns.items()
                if result and result.pairs
            },
            Evaluation(unseen, request.taxonomy, request.task.multi_label),
            request.task.precision,
            outcome.curves,
        )
    return home.store.file(key)
