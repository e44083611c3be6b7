"""The discovery runs that a home remembers: each task's latest, and those that were accepted."""

import shutil
from pathlib import Path

from tagwell.config.home import Home
from tagwell_core.atomic import publish_folder
from tagwell_core.errors import TagwellError
from tagwell_core.hashing import digest
from tagwell_trainers.discovery.run_files import (
    ASSIGNMENTS,
    EMBEDDINGS,
    SAMPLE,
    TOPICS,
    DiscoveryRun,
    read_run,
)


def latest(home: Home, task: str) -> Path:
    return home.discovery_folder(task) / "latest"


def scheduled(home: Home, task: str) -> Path:
    """Return the folder of the scheduler's last run.

    It becomes the latest only once it is listed, so `accept` never takes a run that nobody saw.
    """
    return home.discovery_folder(task) / "scheduled"


def catch_up(home: Home, task: str) -> None:
    """Make the scheduled run the latest one, if it is newer."""
    old = latest(home, task) / TOPICS
    new = scheduled(home, task) / TOPICS
    if new.is_file() and (not old.is_file() or new.stat().st_mtime > old.stat().st_mtime):
        copy_run(new.parent, old.parent)


def accepted(home: Home, task: str, vertical: str | None) -> Path:
    """Return the folder of the run that was last accepted.

    Each vertical has its own, or a run on one would find the others' topics fading.
    """
    name = "accepted" if vertical is None else f"accepted-{digest(vertical)[:12]}"
    return home.discovery_folder(task) / name


def copy_run(run: Path, folder: Path) -> None:
    """Replace `folder` by a copy of the run, without its report."""
    draft = folder.with_suffix(".partial")
    draft.mkdir(parents=True, exist_ok=True)
    for name in (ASSIGNMENTS, SAMPLE, TOPICS):
        shutil.copyfile(run / name, draft / name)
    (draft / EMBEDDINGS).unlink(missing_ok=True)
    if (run / EMBEDDINGS).is_file():
        shutil.copyfile(run / EMBEDDINGS, draft / EMBEDDINGS)
    shutil.rmtree(folder, ignore_errors=True)
    publish_folder(draft, folder)


def open_run(home: Home, task: str, folder: Path | None) -> tuple[Path, DiscoveryRun]:
    """Read the run in `folder`, or else the task's latest. Returns its folder too."""
    home.task(task)
    if folder is None and not latest(home, task).is_dir():
        raise TagwellError(f"There is no discovery run for {task}. Run `tagwell discover` first.")
    folder = folder or latest(home, task)
    run = read_run(folder)
    if run.task != task:
        raise TagwellError(f"{folder} is a run for the task {run.task}. Add --task {run.task}.")
    return folder, run
