"""The task's day-one matcher, for tasks where it knows more than a taxonomy's texts say."""

from pathlib import Path

import msgspec

from models.dayone import ensure_task_model
from models.export import link_files
from models.registry import Registry
from models.trained.matcher import LABELS, MatcherScorer
from trainers.job import Fitted, Job


def learn(job: Job, folder: Path) -> Fitted:
    registry = Registry(job.work / "day-one")
    manifest = ensure_task_model(registry, "matcher", job.task, job.taxonomy, job.models)
    link_files(registry.folder(manifest), folder)
    (folder / LABELS).write_bytes(msgspec.json.encode([label.id for label in job.data.labels]))
    return Fitted(
        "matcher", MatcherScorer(folder, job.models).signals(job.data.texts(job.held_out))
    )
