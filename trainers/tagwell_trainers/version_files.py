"""Writes the files and the manifest of a trained version."""

from pathlib import Path

import msgspec

from tagwell_core.hashing import digest, remembered_file_hash
from tagwell_models.classifiers.trained import familiarity, off_topic
from tagwell_models.classifiers.trained.classifier import KIND, KNOWN
from tagwell_models.classifiers.trained.ensemble import ENSEMBLE_FILE
from tagwell_models.classifiers.trained.prior import PRIOR
from tagwell_models.export.base_models import export_base, link_files
from tagwell_models.languages import languages_in, languages_of
from tagwell_models.model_config import TrainedConfig
from tagwell_models.registry import TAXONOMY, Manifest
from tagwell_trainers.data.examples import data_hash
from tagwell_trainers.fit_ensemble import FittedEnsemble
from tagwell_trainers.fit_off_topic import write_off_topic
from tagwell_trainers.request import TrainingRequest


def write_version(
    draft: Path,
    work: Path,
    request: TrainingRequest,
    fitted: FittedEnsemble,
    *,
    held_out_folds: tuple[int, ...],
    continues: int | None,
) -> Manifest:
    """Fill the draft folder from the run's work folder, and return the version's manifest."""
    ensemble = fitted.ensemble
    base_models = tuple(part.folder for part in ensemble.parts if part.folder != PRIOR)
    for name in (PRIOR, *base_models):
        link_files(work / name, draft / name)
    link_files(export_base(request.models.encoder, "encoder"), draft / familiarity.FOLDER)
    familiarity.save_familiarity(
        draft / familiarity.FOLDER, fitted.familiarity.memory, fitted.familiarity.weights
    )
    if request.off_topic_examples:
        write_off_topic(draft / off_topic.FOLDER, request)
    known = {
        example.key: example.labels
        for example in request.examples
        if not example.by_model and example.corrects != "record"
        if ensemble.multi_label or len(example.labels) <= 1
    }
    contents = {ENSEMBLE_FILE: ensemble, KNOWN: known, TAXONOMY: request.taxonomy.labels}
    for name, value in contents.items():
        (draft / name).write_bytes(msgspec.json.encode(value))

    languages = request.task.matcher != "country" and languages_of(request.models.encoder)
    example_languages = languages_in([example.text for example in request.ensemble_examples])
    config = TrainedConfig(
        languages=sorted({*languages, *example_languages}) if languages else None,
        method=request.method,
        parts=base_models,
        held_out_folds=held_out_folds,
        continues=continues,
        examples=len(request.examples),
        collapsed=len(ensemble.collapsed),
        task=request.task,
        max_tokens=request.models.max_tokens,
        training=msgspec.to_builtins(request.settings),
    )
    files = sorted(path for path in draft.rglob("*") if path.is_file())
    recipe = msgspec.json.encode((fitted.thresholds, config))
    return Manifest(
        name=request.name,
        kind=KIND,
        identity=digest(recipe, *map(remembered_file_hash, files)),
        taxonomy=request.taxonomy.version,
        calibrated=fitted.calibrated,
        data_hash=data_hash(request.examples),
        thresholds=fitted.thresholds,
        config=config,
    )
