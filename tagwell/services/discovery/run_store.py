"""The discovery runs in the store: each task's latest, and those that were accepted."""

import shutil
import tempfile
from pathlib import Path

from tagwell.config.home import Home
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
    return home.store.folder(_key(task, "latest"))


def scheduled(home: Home, task: str) -> Path:
    """Return the folder on this machine to which the scheduler has a run written.

    It becomes the latest only once it is listed, so `accept` never takes a run that nobody saw.
    """
    return home.path / _key(task, "scheduled")


def accepted(home: Home, task: str, vertical: str | None) -> Path:
    """Return the folder of the run that was last accepted.

    Each vertical has its own, or a run on one would find the others' topics fading.
    """
    return home.store.folder(_accepted_key(task, vertical))


def catch_up(home: Home, task: str) -> None:
    """Make the scheduled run the latest one, if it is newer."""
    old = home.store.modified_at(f"{_key(task, 'latest')}/{TOPICS}")
    new = home.store.modified_at(f"{_key(task, 'scheduled')}/{TOPICS}")
    if new is not None and (old is None or new > old):
        keep_latest(home, task, home.store.folder(_key(task, "scheduled")))


def keep_latest(home: Home, task: str, run: Path) -> None:
    _keep(home, _key(task, "latest"), run)


def keep_accepted(home: Home, task: str, vertical: str | None, run: Path) -> None:
    _keep(home, _accepted_key(task, vertical), run)


def keep_scheduled(home: Home, task: str) -> None:
    """Move the scheduler's run to the store, unless that is where it was written."""
    if home.settings.store:
        _keep(home, _key(task, "scheduled"), scheduled(home, task))
        shutil.rmtree(scheduled(home, task))


def _keep(home: Home, key: str, run: Path) -> None:
    """Replace a run in the store by a copy of this one, without its report."""
    store = home.store
    store.work_folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".draft-", dir=store.work_folder) as scratch:
        draft = Path(scratch, "run")
        draft.mkdir()
        for name in (ASSIGNMENTS, SAMPLE, TOPICS):
            shutil.copyfile(run / name, draft / name)
        if (run / EMBEDDINGS).is_file():
            shutil.copyfile(run / EMBEDDINGS, draft / EMBEDDINGS)
        store.add_folder(key, draft)


def _key(task: str, name: str) -> str:
    return f"discovery/{task}/{name}"


def _accepted_key(task: str, vertical: str | None) -> str:
    return _key(task, "accepted" if vertical is None else f"accepted-{digest(vertical)[:12]}")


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
