"""From labelled texts to a version in the registry. Every method takes this path."""

import shutil
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import msgspec
import numpy as np
from rich.progress import Progress

from tagwell_core.atomic import write_atomically
from tagwell_core.hashing import digest, file_hash
from tagwell_models.classifiers.trained.classifier import KIND, KNOWN, TrainedClassifier
from tagwell_models.classifiers.trained.decoder import MERGED_FORMAT, read_decoder_spec
from tagwell_models.classifiers.trained.ensemble import (
    ENSEMBLE_FILE,
    BaseModelRef,
    Ensemble,
    read_ensemble,
)
from tagwell_models.classifiers.trained.rare_label_fallback import RareLabelFallback
from tagwell_models.encoders.loading import base_encoder
from tagwell_models.export.base_models import link_files, source_key
from tagwell_models.interface import ModelRef
from tagwell_models.languages import languages_in, languages_of
from tagwell_models.model_config import (
    TaskOptions,
    TrainedConfig,
    Verdict,
)
from tagwell_models.predictors import Predictor, load_predictor
from tagwell_models.registry import TAXONOMY, Manifest, Registry
from tagwell_models.settings import ModelSettings
from tagwell_models.tasks import Task
from tagwell_models.taxonomy.tree import Taxonomy
from tagwell_trainers.context import CurvePoint, FittedModel, TrainingContext
from tagwell_trainers.data import augment
from tagwell_trainers.data.dataset import Dataset
from tagwell_trainers.data.examples import GATE, Example, data_hash
from tagwell_trainers.data.labels import collapse, model_labels
from tagwell_trainers.data.synonyms import Thesaurus
from tagwell_trainers.engine.memory import free_memory
from tagwell_trainers.evaluation import gate
from tagwell_trainers.evaluation.calibration import choose_parts
from tagwell_trainers.evaluation.metrics import Evaluation
from tagwell_trainers.evaluation.preview import LabelIds, Preview, compare_labels, predict_labels
from tagwell_trainers.evaluation.thresholds import LOWEST, choose_thresholds
from tagwell_trainers.fit_components import fit_base_models
from tagwell_trainers.methods.registry import TUNED
from tagwell_trainers.plan import Plan, make_plan
from tagwell_trainers.settings import TrainingSettings

FORMAT = 1
"""Of the work folder. It is part of the folder's name, so another format's is never opened."""


@dataclass(frozen=True)
class TrainingRequest:
    name: str
    task: Task
    taxonomy: Taxonomy
    examples: Sequence[Example]
    """With duplicates merged."""
    method: str
    settings: TrainingSettings
    models: ModelSettings
    start: Manifest | None = None
    """The version to continue from, in place of the base models."""
    sample: Sequence[str] = ()
    """Texts of live records, on which the change is previewed."""
    most_lost: float = 1
    """The gate's limit on the share of those that lose their label."""
    replaced_precision: float | None = None
    """The settings' precision target, if an option overrides it. A rollback brings it back."""


@dataclass(frozen=True)
class TrainingOutcome:
    manifest: Manifest
    verdict: Verdict
    gate: Evaluation
    live: Evaluation | None
    held_out: Evaluation
    curves: Mapping[str, Sequence[CurvePoint]]
    preview: Preview | None


def train(
    request: TrainingRequest,
    registry: Registry,
    gate_set: Sequence[Example],
    workspace: Path,
    progress: Progress,
) -> TrainingOutcome:
    """Publish a version, and say whether it passes the gate. It is the caller who promotes it.

    1. Set the gate's fold aside, then fill up small labels.
    2. Train each part, and have it score rows that it has not seen.
    3. Weigh the parts on those rows, and choose thresholds that meet the precision target.
    4. Open the finished files as the server will, and score them and the live model on the gate.
    """
    deadline = time.monotonic() + 60 * request.settings.minutes
    task, taxonomy, models = request.task, request.taxonomy, request.models
    data, work = _dataset(request), _work_folder(request, workspace)
    start = _start(request, registry, data)
    if request.start and start:
        earlier = request.start.config_as(TrainedConfig)
        plan = Plan(earlier.parts, earlier.held_out_folds)
    else:
        plan = _plan(request, data, work, progress)
    job = TrainingContext(
        task,
        taxonomy,
        data,
        plan.held_out_folds,
        request.settings,
        models,
        work,
        deadline,
        progress,
        start,
    )

    tuned = [part for part in plan.parts if part in TUNED]
    fitted = fit_base_models(
        job, plan.parts, optional=tuned if request.method == "auto" and not start else ()
    )

    job.say("Calibrating.")
    blend, thresholds, held_out = _calibrate(request, job, fitted)

    job.say("Scoring the gate set.")
    with registry.draft() as draft:
        manifest = _fill(draft, request, job, blend, thresholds)
        live = registry.live(request.name)
        sample = request.sample if live else ()
        # Each model is freed before the next is loaded, since two large ones don't fit on a GPU.
        new, new_labels = _evaluate(
            TrainedClassifier(draft, manifest, models), gate_set, sample, job
        )
        free_memory()
        old = None
        changes = None
        if live:
            old, old_labels = _evaluate(
                load_predictor(registry, live, models), gate_set, sample, job
            )
            free_memory()
            if sample:
                changes = compare_labels(sample, old_labels, new_labels, taxonomy)
            same_target = TaskOptions.of(live.config).precision == task.precision
            verdict = gate.verdict(new, old, held_out, live.data_hash is not None, same_target)
        else:
            verdict = Verdict(True, "the task has no live model to compare with")
        if verdict.passed and changes and changes.loses_over(request.most_lost):
            lost = f"{changes.lost} of {changes.labelled} live records would lose their label"
            verdict = Verdict(False, lost)
        curve = np.round(held_out.precision_by_coverage()[::4], 3).tolist()
        config = msgspec.structs.replace(
            manifest.config_as(TrainedConfig),
            gate=verdict,
            tradeoff=curve,
            replaced_precision=request.replaced_precision,
        )
        manifest = msgspec.structs.replace(manifest, scores=new.scores(), config=config)
        manifest = registry.publish(draft, manifest, taxonomy)
    shutil.rmtree(work)
    curves = {part: found.curve for part, found in fitted.items()}
    return TrainingOutcome(manifest, verdict, new, old, held_out, curves, changes)


def _start(request: TrainingRequest, registry: Registry, data: Dataset) -> Path | None:
    """Return the folder of the version to continue from, or None if the run must start afresh."""
    if request.start is None:
        return None
    if not len(data.scorable(request.start.config_as(TrainedConfig).held_out_folds)):
        return None
    folder = registry.folder(request.start)
    ensemble = read_ensemble(folder)
    if ensemble.labels != tuple(label.id for label in data.labels):
        return None
    # Merged weights have no adapter to go on from, and quantising them would lose what was learnt.
    decoders = [folder / part.folder for part in ensemble.parts if part.kind == "decoder"]
    if any(read_decoder_spec(decoder).format == MERGED_FORMAT for decoder in decoders):
        return None
    return folder


def _dataset(request: TrainingRequest) -> Dataset:
    examples, taxonomy, settings = request.examples, request.taxonomy, request.settings
    own, copies = [example for example in examples if example.fold != GATE], []
    if originals := augment.sources(own, settings.fill_to):
        encoder = base_encoder(request.models)
        synonyms = Thesaurus(own, taxonomy, encoder).for_example
        copies = list(augment.copies(originals, {x.key for x in examples}, synonyms, settings.seed))
    labels = model_labels(taxonomy, examples)
    return Dataset.build(own, copies, taxonomy, labels, request.task.multi_label)


def _work_folder(request: TrainingRequest, workspace: Path) -> Path:
    """Named for all that the parts depend on, so a run resumes only from its own checkpoints."""
    settings = request.settings
    tuned = settings.encoder.base, settings.decoder.base, settings.t5.base
    bases = request.models.encoder, settings.larger, *tuned
    recipe = (
        (request.method, request.taxonomy.labels, request.start and request.start.identity),
        msgspec.structs.replace(request.task, precision=1),
        msgspec.structs.replace(settings, minutes=1),
        (request.models.max_tokens, [source_key(base) for base in bases if base]),
    )
    key = digest(FORMAT, data_hash(request.examples), msgspec.json.encode(recipe))
    work = workspace / f"run-{key[:16]}"
    for other in set(workspace.glob("run-*")) - {work}:
        shutil.rmtree(other)
    work.mkdir(parents=True, exist_ok=True)
    return work


def _plan(request: TrainingRequest, data: Dataset, work: Path, progress: Progress) -> Plan:
    """Stored, since a resumed run might judge the machine's speed otherwise."""
    if not (path := work / "plan.json").is_file():
        say = partial(progress.console.print, markup=False, highlight=False, soft_wrap=True)
        plan = make_plan(request.method, request.task, data, request.settings, request.models, say)
        write_atomically(path, msgspec.json.encode(plan))
    return msgspec.json.decode(path.read_bytes(), type=Plan)


def _calibrate(
    request: TrainingRequest, job: TrainingContext, fitted: Mapping[str, FittedModel]
) -> tuple[Ensemble, dict[str, float], Evaluation]:
    data, taxonomy, multi_label = job.data, job.taxonomy, job.task.multi_label
    # A row must not be among those that say how common its own label is.
    counts = job.cross_validate(lambda rows, scored: np.tile(data.counts(rows), (len(scored), 1)))
    signals = {part: found.signals for part, found in fitted.items()}
    calibration = choose_parts(signals, data.targets[job.held_out].toarray(), counts, multi_label)
    blend = Ensemble(
        labels=tuple(label.id for label in data.labels),
        multi_label=multi_label,
        collapsed=collapse(taxonomy, request.examples, job.settings.fewest_examples),
        parts=tuple(
            BaseModelRef(x, fitted[x].kind, weights) for x, weights in calibration.weights.items()
        ),
        bias=tuple(calibration.bias(data.counts(data.without([]))).tolist()),
    )
    chosen = [signals[part.folder] for part in blend.parts]
    probabilities = blend.probabilities(chosen, calibration.bias(counts))
    examples = [data.examples[row] for row in job.held_out]
    answers = partial(
        RareLabelFallback, blend, taxonomy, ModelRef(request.name, 0, "", taxonomy.version, True)
    )
    thresholds = choose_thresholds(
        answers, probabilities, examples, taxonomy, job.task.precision, multi_label
    )
    if not _is_calibrated(request):
        # Agreement with a clustering is no precision, and a small one would silence the model.
        thresholds["accept"] = min(thresholds["accept"], LOWEST)
    pairs = zip(examples, map(answers(**thresholds).decide, probabilities), strict=True)
    return blend, thresholds, Evaluation(list(pairs), taxonomy, multi_label)


def _is_calibrated(request: TrainingRequest) -> bool:
    return 2 * sum(example.by_model for example in request.examples) <= len(request.examples)


def _fill(
    draft: Path,
    request: TrainingRequest,
    job: TrainingContext,
    blend: Ensemble,
    thresholds: dict[str, float],
) -> Manifest:
    for part in blend.parts:
        link_files(job.work / part.folder, draft / part.folder)
    given = [example for example in request.examples if not example.by_model]
    known = {
        x.key: x.labels
        for x in given
        if x.corrects != "record" and (blend.multi_label or len(x.labels) == 1)
    }
    for name, value in {
        ENSEMBLE_FILE: blend,
        KNOWN: known,
        TAXONOMY: request.taxonomy.labels,
    }.items():
        (draft / name).write_bytes(msgspec.json.encode(value))
    languages = request.task.matcher != "country" and languages_of(request.models.encoder)
    taught = languages_in([example.text for example in request.examples])
    config = TrainedConfig(
        languages=sorted({*languages, *taught}) if languages else None,
        method=request.method,
        parts=tuple(part.folder for part in blend.parts),
        held_out_folds=tuple(job.held_out_folds),
        continues=request.start.version if request.start and job.start else None,
        examples=len(request.examples),
        collapsed=len(blend.collapsed),
        task=request.task,
        max_tokens=request.models.max_tokens,
        training=msgspec.to_builtins(request.settings),
    )
    files = sorted(path for path in draft.rglob("*") if path.is_file())
    return Manifest(
        name=request.name,
        kind=KIND,
        identity=digest(msgspec.json.encode((thresholds, config)), *map(file_hash, files)),
        taxonomy=request.taxonomy.version,
        calibrated=_is_calibrated(request),
        data_hash=data_hash(request.examples),
        thresholds=thresholds,
        config=config,
    )


def _evaluate(
    predictor: Predictor, gate_set: Sequence[Example], sample: Sequence[str], job: TrainingContext
) -> tuple[Evaluation, list[LabelIds]]:
    """Return a model's evaluation on the gate set, and its labels for the preview's sample."""
    sample_labels = predict_labels(predictor, sample)
    if isinstance(predictor, TrainedClassifier):
        predictor.forget_examples()
    chunks = job.in_chunks(gate_set, "gate: scoring", size=32)
    pairs = [pair for chunk in chunks for pair in gate.answers(predictor, chunk)]
    return Evaluation(pairs, job.taxonomy, job.task.multi_label), sample_labels
