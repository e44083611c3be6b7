"""The task's day-one matcher, for tasks where it knows more than a taxonomy's texts say."""

from pathlib import Path

import msgspec

from tagwell_models.classifiers.trained.matcher import LABELS, MatcherScorer
from tagwell_models.classifiers.zero_shot.build import ensure_task_model
from tagwell_models.export.base_models import link_files
from tagwell_models.registry import Registry
from tagwell_trainers.context import FittedModel, TrainingContext


def learn(job: TrainingContext, folder: Path) -> FittedModel:
    registry = Registry(job.work / "day-one")
    manifest = ensure_task_model(registry, "matcher", job.task, job.taxonomy, job.models)
    link_files(registry.folder(manifest), folder)
    (folder / LABELS).write_bytes(msgspec.json.encode([label.id for label in job.data.labels]))
    return FittedModel(
        "matcher", MatcherScorer(folder, job.models).signals(job.data.texts(job.held_out))
    )
