"""The discovery runs that a home remembers: each task's latest, and those that were accepted."""

import shutil
from pathlib import Path

from tagwell.config.home import Home
from tagwell_core.atomic import publish_folder
from tagwell_core.errors import TagwellError
from tagwell_core.hashing import digest
from tagwell_trainers.discovery.run import ASSIGNMENTS, SAMPLE, TOPICS, DiscoveryRun, read_run


def latest(home: Home, task: str) -> Path:
    return home.discovery_folder(task) / "latest"


def scheduled(home: Home, task: str) -> Path:
    """It becomes the latest only once it is listed, so `accept` never takes a run nobody saw."""
    return home.discovery_folder(task) / "scheduled"


def catch_up(home: Home, task: str) -> None:
    old, new = (x(home, task) / TOPICS for x in (latest, scheduled))
    if new.is_file() and (not old.is_file() or new.stat().st_mtime > old.stat().st_mtime):
        remember(new.parent, old.parent)


def accepted(home: Home, task: str, vertical: str | None) -> Path:
    """A run on one vertical must not find the other verticals' topics fading."""
    name = "accepted" if vertical is None else f"accepted-{digest(vertical)[:12]}"
    return home.discovery_folder(task) / name


def remember(run: Path, folder: Path) -> None:
    draft = folder.with_suffix(".partial")
    draft.mkdir(parents=True, exist_ok=True)
    for name in (ASSIGNMENTS, SAMPLE, TOPICS):
        shutil.copyfile(run / name, draft / name)
    shutil.rmtree(folder, ignore_errors=True)
    publish_folder(draft, folder)


def open_run(home: Home, task: str, folder: Path | None) -> tuple[Path, DiscoveryRun]:
    home.task(task)
    if folder is None and not latest(home, task).is_dir():
        raise TagwellError(f"There is no discovery run for {task}. Run `tagwell discover` first.")
    folder = folder or latest(home, task)
    if (run := read_run(folder)).task != task:
        raise TagwellError(f"{folder} is a run for the task {run.task}. Add --task {run.task}.")
    return folder, run
