"""Adds the task's zero-shot matcher, for tasks where it knows more than a taxonomy's texts say."""

from pathlib import Path

import msgspec

from tagwell_models.classifiers.trained.matcher import LABELS, MatcherScorer
from tagwell_models.classifiers.zero_shot.build import ensure_task_model
from tagwell_models.export.base_models import link_files
from tagwell_models.registry import Registry
from tagwell_trainers.context import FittedModel, TrainingContext


def fit(context: TrainingContext, folder: Path) -> FittedModel:
    """Build the matcher and copy it into `folder`. It learns nothing from the examples."""
    registry = Registry(context.work / "zero-shot")
    manifest = ensure_task_model(
        registry, "matcher", context.task, context.taxonomy, context.models
    )
    link_files(registry.folder(manifest), folder)
    (folder / LABELS).write_bytes(msgspec.json.encode([label.id for label in context.data.labels]))
    return FittedModel(
        "matcher",
        MatcherScorer(folder, context.models).features(context.data.texts(context.held_out)),
    )
