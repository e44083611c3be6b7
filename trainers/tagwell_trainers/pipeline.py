"""The training pipeline, from labelled texts to a version in the registry, for every method."""

import shutil
import time
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import msgspec
import numpy as np
from rich.progress import Progress

from tagwell_core.atomic import write_atomically
from tagwell_core.hashing import digest
from tagwell_models.classifiers.added_labels.versions import base_taxonomy, carry_over
from tagwell_models.classifiers.trained.classifier import TrainedClassifier
from tagwell_models.classifiers.trained.decoder import MERGED_FORMAT, read_decoder_spec
from tagwell_models.classifiers.trained.ensemble import (
    read_ensemble,
)
from tagwell_models.classifiers.trained.prior import PRIOR
from tagwell_models.encoders.loading import base_encoder
from tagwell_models.export.base_models import source_key
from tagwell_models.model_config import (
    TrainedConfig,
    Verdict,
)
from tagwell_models.predictors import open_predictor
from tagwell_models.registry import Manifest, Registry
from tagwell_trainers.context import CurvePoint, FittedModel, TrainingContext
from tagwell_trainers.data import augment
from tagwell_trainers.data.dataset import Dataset
from tagwell_trainers.data.examples import GATE, Example, can_generalise, data_hash
from tagwell_trainers.data.labels import model_labels
from tagwell_trainers.data.synonyms import Thesaurus
from tagwell_trainers.engine.memory import free_memory
from tagwell_trainers.evaluation import gate
from tagwell_trainers.evaluation.hard_examples import threshold_for_typical_texts
from tagwell_trainers.evaluation.judging import judge_version
from tagwell_trainers.evaluation.metrics import Evaluation
from tagwell_trainers.evaluation.preview import Preview
from tagwell_trainers.evaluation.thresholds import NEVER, allow_for_unmeasured
from tagwell_trainers.fit_components import fit_base_models
from tagwell_trainers.fit_ensemble import FittedEnsemble, fit_ensemble, no_ensemble
from tagwell_trainers.methods.registry import FAST, FINE_TUNED
from tagwell_trainers.plan import Plan, make_plan
from tagwell_trainers.prior import prepare_prior
from tagwell_trainers.progress import log_to
from tagwell_trainers.request import TrainingRequest as TrainingRequest
from tagwell_trainers.version_files import write_version

FORMAT = 2
"""The work folder's format. It is part of the folder's name, so no other is ever opened."""
MIN_EXAMPLES_TO_REPLACE_HEAD = 20
"""With this many of a person's examples, an added label no longer needs its own head."""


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
    has_hard_examples: bool = False
    """Whether the held-out rows are harder than typical texts, and so understate the model."""


def train(
    request: TrainingRequest,
    registry: Registry,
    gate_set: Sequence[Example],
    workspace: Path,
    progress: Progress,
) -> TrainingOutcome:
    """Train and publish a version, and judge it at the gate. It is the caller who promotes it.

    1. Take the task's zero-shot model as the prior.
    2. Set the gate's fold aside, then augment the small labels.
    3. Train each base model, and have it score rows that it has not seen.
    4. Weigh the base models on those rows, and choose thresholds that meet the precision target.
    5. Open the finished files as the server will, and score them and the live model on the gate.
    """
    free_memory()
    # The gate judges the whole version, but an added label with no example is left to its head.
    whole = request
    taught = {label for example in request.examples for label in example.labels}
    taxonomy = base_taxonomy(registry, request.name, request.taxonomy, taught=taught)
    request = replace(request, taxonomy=taxonomy)
    work = _work_folder(request, workspace)
    shutil.rmtree(work / PRIOR, ignore_errors=True)
    prepare_prior(
        work / PRIOR,
        registry,
        request.name,
        request.task,
        request.taxonomy,
        request.models,
        request.starter_examples,
    )
    base_models: dict[str, FittedModel] = {}
    held_out_folds: tuple[int, ...] = ()
    continues = None
    if not request.known_values_only and can_generalise(request.examples, request.task.multi_label):
        context, plan = _prepare(request, registry, work, progress)
        held_out_folds = plan.held_out_folds
        continues = request.start.version if request.start and context.start else None
        optional = set(plan.parts) - set(FAST) if request.method == "auto" else set()
        skippable = [name for name in FINE_TUNED if name in optional and not context.start]
        base_models = fit_base_models(context, plan.parts, optional=skippable)
        context.log("Calibrating.")
        fitted = fit_ensemble(request, context, base_models, optional=optional)
    else:
        fitted = no_ensemble(request, work / PRIOR)

    log_to(progress, "Scoring the gate set.")
    with registry.draft() as draft:
        manifest = write_version(
            draft, work, request, fitted, held_out_folds=held_out_folds, continues=continues
        )
        accept = _threshold_after_hard_examples(draft, manifest, request, fitted, gate_set)
        has_hard_examples = accept < manifest.thresholds["accept"]
        if has_hard_examples:
            manifest = msgspec.structs.replace(
                manifest,
                thresholds=manifest.thresholds | {"accept": accept},
                identity=digest(manifest.identity, str(accept)),
            )
        learnt = _well_taught(request.examples) if base_models else set()
        manifest = carry_over(registry, draft, manifest, whole.taxonomy, learnt)
        load_new = partial(open_predictor, draft, manifest, request.models)
        judged = judge_version(load_new, fitted.held_out, whole, registry, gate_set, progress)
        config = msgspec.structs.replace(
            manifest.config_as(TrainedConfig),
            gate=judged.verdict,
            tradeoff=np.round(fitted.held_out.precision_by_coverage()[::4], 3).tolist(),
            replaced_precision=request.replaced_precision,
        )
        manifest = msgspec.structs.replace(manifest, scores=judged.new.scores(), config=config)
        manifest = registry.publish(draft, manifest, request.taxonomy)
    shutil.rmtree(work)
    curves = {name: model.curve for name, model in base_models.items()}
    return TrainingOutcome(
        manifest,
        judged.verdict,
        judged.new,
        judged.live,
        fitted.held_out,
        curves,
        judged.preview,
        has_hard_examples,
    )


def _well_taught(examples: Sequence[Example]) -> set[str]:
    """Return the labels that have enough of a person's examples to do without an added head."""
    counts = Counter(label for x in examples if not x.by_model for label in x.labels)
    return {label for label, count in counts.items() if count >= MIN_EXAMPLES_TO_REPLACE_HEAD}


def _threshold_after_hard_examples(
    draft: Path,
    manifest: Manifest,
    request: TrainingRequest,
    fitted: FittedEnsemble,
    gate_set: Sequence[Example],
) -> float:
    """Return the `accept` threshold that suits the gate's texts and live records, or `NEVER`."""
    task = request.task
    pairs = fitted.held_out.pairs
    answers_most = fitted.held_out.scores()["accepted"] >= task.precision
    if task.multi_label or not pairs or answers_most:
        return NEVER
    classifier = TrainedClassifier(draft, manifest, request.models)
    records = [Example(text, ()) for text in request.sample if not classifier.knows(text)]
    classifier.forget_examples()
    labelled = [example for example in gate_set if example.labels]
    predictions = gate.predict_examples(classifier, [*labelled, *records])
    typical = [best.confidence for _, found in predictions for best in found.candidates[:1]]
    del classifier, predictions
    free_memory()
    held_out = [
        (best.confidence, best.id in example.labels)
        for example, found in pairs
        for best in found.candidates[:1]
    ]
    threshold = threshold_for_typical_texts(typical, held_out, task.precision)
    return allow_for_unmeasured(threshold, task.precision, fitted.unmeasured_share)


def _prepare(
    request: TrainingRequest, registry: Registry, work: Path, progress: Progress
) -> tuple[TrainingContext, Plan]:
    """Build the dataset, and choose the base models to train on it."""
    deadline = time.monotonic() + 60 * request.settings.minutes
    data = _build_dataset(request)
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
    return context, plan


def _start_folder(request: TrainingRequest, registry: Registry, data: Dataset) -> Path | None:
    """Return the folder of the version to continue from, or None if the run must start afresh."""
    if request.start is None:
        return None
    previous = request.start.config_as(TrainedConfig)
    if not previous.parts or not len(data.scorable_rows(previous.held_out_folds)):
        return None
    folder = registry.folder(request.start)
    ensemble = read_ensemble(folder)
    if not ensemble.has_prior or ensemble.labels != tuple(label.id for label in data.labels):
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
    training_examples = [example for example in request.ensemble_examples if example.fold != GATE]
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
    labels = model_labels(taxonomy, training_examples)
    return Dataset.build(training_examples, copies, taxonomy, labels, request.task.multi_label)


def _work_folder(request: TrainingRequest, workspace: Path) -> Path:
    """Return this run's work folder, and delete those of other runs.

    Its name is a digest of all that training depends on, so a run resumes only from its own
    checkpoints.
    """
    settings = request.settings
    bases = (
        request.models.encoder,
        request.models.multilingual_encoder,
        settings.larger,
        settings.encoder.base,
        settings.contrastive.base,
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
        plan = make_plan(request.method, data, request.settings, request.models, log)
        write_atomically(path, msgspec.json.encode(plan))
    return msgspec.json.decode(path.read_bytes(), type=Plan)
