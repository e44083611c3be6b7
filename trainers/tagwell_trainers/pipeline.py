"""The training pipeline, from labelled texts to a version in the registry, for every method."""

import shutil
import time
from collections.abc import Callable, Mapping, Sequence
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
from tagwell_models.results import Prediction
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
from tagwell_trainers.evaluation.calibration import select_base_models
from tagwell_trainers.evaluation.metrics import Evaluation
from tagwell_trainers.evaluation.preview import LabelIds, Preview, compare_labels, predict_labels
from tagwell_trainers.evaluation.thresholds import MIN_THRESHOLD, choose_thresholds
from tagwell_trainers.fit_components import fit_base_models
from tagwell_trainers.methods.registry import FINE_TUNED
from tagwell_trainers.plan import Plan, make_plan
from tagwell_trainers.progress import log_to
from tagwell_trainers.settings import TrainingSettings

FORMAT = 1
"""The work folder's format. It is part of the folder's name, so no other is ever opened."""


@dataclass(frozen=True)
class TrainingRequest:
    """Everything that a training run depends on."""

    name: str
    task: Task
    taxonomy: Taxonomy
    examples: Sequence[Example]
    """The labelled texts, with duplicates merged."""
    method: str
    settings: TrainingSettings
    models: ModelSettings
    start: Manifest | None = None
    """The version to continue from, in place of the pretrained models."""
    sample: Sequence[str] = ()
    """Texts of live records, on which the change is previewed."""
    most_lost: float = 1
    """The gate's limit on the share of the sample's labelled records that lose their label."""
    replaced_precision: float | None = None
    """The settings' precision target, if an option overrides it. A rollback brings it back."""


@dataclass(frozen=True)
class TrainingOutcome:
    """A published version, the gate's verdict on it, and what its report shows."""

    manifest: Manifest
    verdict: Verdict
    gate: Evaluation
    """The new version on the gate set, as it is served."""
    live: Evaluation | None
    """The live version on the gate set, if there is one."""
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
    """Train and publish a version, and judge it at the gate. It is the caller who promotes it.

    1. Set the gate's fold aside, then augment the small labels.
    2. Train each base model, and have it score rows that it has not seen.
    3. Weigh the base models on those rows, and choose thresholds that meet the precision target.
    4. Open the finished files as the server will, and score them and the live model on the gate.
    """
    free_memory()
    deadline = time.monotonic() + 60 * request.settings.minutes
    data = _build_dataset(request)
    work = _work_folder(request, workspace)
    start = _start_folder(request, registry, data)
    if request.start and start:
        previous = request.start.config_as(TrainedConfig)
        plan = Plan(previous.parts, previous.held_out_folds)
    else:
        plan = _load_or_make_plan(request, data, work, progress)
    context = TrainingContext(
        task=request.task,
        taxonomy=request.taxonomy,
        data=data,
        held_out_folds=plan.held_out_folds,
        settings=request.settings,
        models=request.models,
        work=work,
        deadline=deadline,
        progress=progress,
        start=start,
    )

    optional = FINE_TUNED if request.method == "auto" and not start else ()
    fitted = fit_base_models(context, plan.parts, optional=optional)

    context.log("Calibrating.")
    ensemble, thresholds, held_out = _calibrate(request, context, fitted)

    context.log("Scoring the gate set.")
    with registry.draft() as draft:
        manifest = _write_version(draft, request, context, ensemble, thresholds)
        live = registry.live(request.name)
        sample = request.sample if live else ()
        # Each model is freed before the next is loaded, since two large ones don't fit on a GPU.
        load_new = partial(TrainedClassifier, draft, manifest, request.models)
        new, new_labels = _evaluate(load_new, gate_set, sample, context)
        old = None
        preview = None
        verdict = Verdict(True, "the task has no live model to compare with")
        if live:
            load_live = partial(load_predictor, registry, live, request.models)
            old, old_labels = _evaluate(load_live, gate_set, sample, context)
            if sample:
                preview = compare_labels(sample, old_labels, new_labels, request.taxonomy)
            same_target = TaskOptions.of(live.config).precision == request.task.precision
            live_is_trained = live.data_hash is not None
            verdict = gate.verdict(new, old, held_out, live_is_trained, same_target)
        if verdict.passed and preview and preview.loses_over(request.most_lost):
            reason = f"{preview.lost} of {preview.labelled} live records would lose their label"
            verdict = Verdict(False, reason)
        config = msgspec.structs.replace(
            manifest.config_as(TrainedConfig),
            gate=verdict,
            tradeoff=np.round(held_out.precision_by_coverage()[::4], 3).tolist(),
            replaced_precision=request.replaced_precision,
        )
        manifest = msgspec.structs.replace(manifest, scores=new.scores(), config=config)
        manifest = registry.publish(draft, manifest, request.taxonomy)
    shutil.rmtree(work)
    curves = {name: model.curve for name, model in fitted.items()}
    return TrainingOutcome(manifest, verdict, new, old, held_out, curves, preview)


def _start_folder(request: TrainingRequest, registry: Registry, data: Dataset) -> Path | None:
    """Return the folder of the version to continue from, or None if the run must start afresh."""
    if request.start is None:
        return None
    if not len(data.scorable_rows(request.start.config_as(TrainedConfig).held_out_folds)):
        return None
    folder = registry.folder(request.start)
    ensemble = read_ensemble(folder)
    if ensemble.labels != tuple(label.id for label in data.labels):
        return None
    # Merged weights have no adapter to go on from, and quantising them would lose what was learnt.
    decoders = [
        folder / base_model.folder for base_model in ensemble.parts if base_model.kind == "decoder"
    ]
    if any(read_decoder_spec(decoder).format == MERGED_FORMAT for decoder in decoders):
        return None
    return folder


def _build_dataset(request: TrainingRequest) -> Dataset:
    """Build the dataset from the examples outside the gate's fold, with augmented copies."""
    examples = request.examples
    taxonomy = request.taxonomy
    settings = request.settings
    training_examples = [example for example in examples if example.fold != GATE]
    copies = []
    originals = augment.sources(training_examples, settings.fill_to)
    if originals:
        encoder = base_encoder(request.models)
        synonyms = Thesaurus(training_examples, taxonomy, encoder).for_example
        copies = list(
            augment.copies(
                originals, {example.key for example in examples}, synonyms, settings.seed
            )
        )
    labels = model_labels(taxonomy, examples)
    return Dataset.build(training_examples, copies, taxonomy, labels, request.task.multi_label)


def _work_folder(request: TrainingRequest, workspace: Path) -> Path:
    """Return this run's work folder, and delete those of other runs.

    Its name is a digest of all that training depends on, so a run resumes only from its own
    checkpoints.
    """
    settings = request.settings
    bases = (
        request.models.encoder,
        settings.larger,
        settings.encoder.base,
        settings.decoder.base,
        settings.t5.base,
    )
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


def _load_or_make_plan(
    request: TrainingRequest, data: Dataset, work: Path, progress: Progress
) -> Plan:
    """Return the run's plan.

    It is stored, since a resumed run might measure another speed for the machine.
    """
    path = work / "plan.json"
    if not path.is_file():
        log = partial(log_to, progress)
        plan = make_plan(request.method, request.task, data, request.settings, request.models, log)
        write_atomically(path, msgspec.json.encode(plan))
    return msgspec.json.decode(path.read_bytes(), type=Plan)


def _calibrate(
    request: TrainingRequest, context: TrainingContext, fitted: Mapping[str, FittedModel]
) -> tuple[Ensemble, dict[str, float], Evaluation]:
    """Return the weighted ensemble, its thresholds, and its evaluation on the held-out rows."""
    data = context.data
    taxonomy = context.taxonomy
    multi_label = context.task.multi_label
    # A row must not be among those that say how common its own label is.
    counts = context.cross_validate(
        lambda train_rows, test_rows: np.tile(data.label_counts(train_rows), (len(test_rows), 1))
    )
    features = {base_model: model.features for base_model, model in fitted.items()}
    calibration = select_base_models(
        features, data.targets[context.held_out].toarray(), counts, multi_label
    )
    ensemble = Ensemble(
        labels=tuple(label.id for label in data.labels),
        multi_label=multi_label,
        collapsed=collapse(taxonomy, request.examples, context.settings.fewest_examples),
        parts=tuple(
            BaseModelRef(name, fitted[name].kind, weights)
            for name, weights in calibration.weights.items()
        ),
        bias=tuple(calibration.bias(data.label_counts(data.rows_outside([]))).tolist()),
    )
    chosen = [features[base_model.folder] for base_model in ensemble.parts]
    probabilities = ensemble.probabilities(chosen, calibration.bias(counts))
    examples = [data.examples[row] for row in context.held_out]
    make_decider = partial(
        RareLabelFallback, ensemble, taxonomy, ModelRef(request.name, 0, "", taxonomy.version, True)
    )
    thresholds = choose_thresholds(
        make_decider, probabilities, examples, taxonomy, context.task.precision, multi_label
    )
    if not _is_calibrated(request):
        # Agreement with a clustering is no precision, and a small one would silence the model.
        thresholds["accept"] = min(thresholds["accept"], MIN_THRESHOLD)
    pairs = zip(examples, map(make_decider(**thresholds).decide, probabilities), strict=True)
    return ensemble, thresholds, Evaluation(list(pairs), taxonomy, multi_label)


def _is_calibrated(request: TrainingRequest) -> bool:
    """Return whether at least half of the examples were labelled by people."""
    return 2 * sum(example.by_model for example in request.examples) <= len(request.examples)


def _write_version(
    draft: Path,
    request: TrainingRequest,
    context: TrainingContext,
    ensemble: Ensemble,
    thresholds: dict[str, float],
) -> Manifest:
    """Write the version's files into the draft folder, and return its manifest."""
    for base_model in ensemble.parts:
        link_files(context.work / base_model.folder, draft / base_model.folder)
    user_examples = [example for example in request.examples if not example.by_model]
    known = {
        example.key: example.labels
        for example in user_examples
        if example.corrects != "record" and (ensemble.multi_label or len(example.labels) == 1)
    }
    for name, value in {
        ENSEMBLE_FILE: ensemble,
        KNOWN: known,
        TAXONOMY: request.taxonomy.labels,
    }.items():
        (draft / name).write_bytes(msgspec.json.encode(value))
    languages = request.task.matcher != "country" and languages_of(request.models.encoder)
    example_languages = languages_in([example.text for example in request.examples])
    config = TrainedConfig(
        languages=sorted({*languages, *example_languages}) if languages else None,
        method=request.method,
        parts=tuple(base_model.folder for base_model in ensemble.parts),
        held_out_folds=tuple(context.held_out_folds),
        continues=request.start.version if request.start and context.start else None,
        examples=len(request.examples),
        collapsed=len(ensemble.collapsed),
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
    load: Callable[[], Predictor],
    gate_set: Sequence[Example],
    sample: Sequence[str],
    context: TrainingContext,
) -> tuple[Evaluation, list[LabelIds]]:
    """Load a model, evaluate it on the gate set, label the preview's sample, and free it."""
    predictor = load()
    sample_labels = predict_labels(predictor, sample)
    if isinstance(predictor, TrainedClassifier):
        predictor.forget_examples()
    pairs: list[tuple[Example, Prediction]] = []
    for chunk in context.track_chunks(gate_set, "gate: scoring", size=32):
        pairs.extend(gate.predict_examples(predictor, chunk))
    del predictor
    free_memory()
    return Evaluation(pairs, context.taxonomy, context.task.multi_label), sample_labels
