"""Finds or builds the zero-shot version that a trained version adds to."""

import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

import msgspec

from tagwell_models.classifiers.trained.prior import PRIOR
from tagwell_models.classifiers.zero_shot.build import ensure_task_model
from tagwell_models.classifiers.zero_shot.examples import ExampleSet
from tagwell_models.export.base_models import link_files
from tagwell_models.model_config import ZeroShotConfig
from tagwell_models.registry import ADDED_LABELS, MANIFEST, Manifest, Registry, read_manifest
from tagwell_models.settings import ModelSettings
from tagwell_models.tasks import Task
from tagwell_models.taxonomy.tree import Taxonomy


def prepare_prior(
    into: Path,
    registry: Registry,
    name: str,
    task: Task,
    taxonomy: Taxonomy,
    settings: ModelSettings,
    starter_examples: ExampleSet,
) -> None:
    """Put the task's latest zero-shot model into a folder, or a new one if the task has changed.

    The latest may have been adapted to the task's records, which a new one is not.
    """
    with tempfile.TemporaryDirectory(dir=into.parent) as scratch:
        built = Registry(Path(scratch))
        fresh = ensure_task_model(built, PRIOR, task, taxonomy, settings, starter_examples)
        same = (
            folder
            for folder in _served_zero_shot_folders(registry, name)
            if _recipe(read_manifest(folder / MANIFEST)) == _recipe(fresh)
        )
        copy_prior(next(same, built.folder(fresh)), into)


def copy_prior(zero_shot: Path, into: Path) -> None:
    """Copy a zero-shot version's folder, without what differs between two builds of it."""
    link_files(zero_shot, into)
    shutil.rmtree(into / ADDED_LABELS, ignore_errors=True)
    manifest = msgspec.structs.replace(
        read_manifest(zero_shot / MANIFEST), name=PRIOR, version=0, created_at=None
    )
    # It is a hard link, through which a write would change the original.
    (into / MANIFEST).unlink()
    (into / MANIFEST).write_bytes(msgspec.json.encode(manifest))


def _served_zero_shot_folders(registry: Registry, name: str) -> Iterator[Path]:
    """Yield the zero-shot models that were live, alone or as a prior, from the latest back."""
    for version in reversed(registry.pointer(name).history):
        manifest = registry.manifest(name, version)
        folder = registry.folder(manifest)
        if isinstance(manifest.config, ZeroShotConfig):
            yield folder
        elif (folder / PRIOR).is_dir():
            yield folder / PRIOR


def _recipe(manifest: Manifest) -> ZeroShotConfig:
    """Return what a zero-shot model's probabilities depend on, apart from adaptation."""
    return msgspec.structs.replace(manifest.config_as(ZeroShotConfig), precision=1, adapted=None)
