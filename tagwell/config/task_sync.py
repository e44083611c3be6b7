"""Keeps a task's settings and taxonomy file in step with the version that goes live."""

from pathlib import PurePosixPath

import msgspec

from tagwell.config.home import Home
from tagwell.config.task_store import store_tasks
from tagwell.config.taxonomy_files import SETTINGS_LOCK
from tagwell.reporting import Reporter
from tagwell_core.errors import TagwellError
from tagwell_core.store.base import Lock, LockBusy
from tagwell_models.model_config import TaskOptions
from tagwell_models.registry import Manifest
from tagwell_models.tasks import Task
from tagwell_models.taxonomy.tree import Taxonomy


class TaskLocked(TagwellError):
    """Another process holds the task's lock."""


def training_lock(home: Home, name: str) -> Lock:
    """Take the lock that is held while a task is trained or its taxonomy is changed."""
    try:
        return home.store.lock(f"training/{name}/.lock", wait=False)
    except LockBusy:
        raise TaskLocked(f"{name} is being trained already. Wait for that run to end.") from None


def sync_task(
    home: Home,
    live: Manifest,
    previous: Manifest | None,
    reporter: Reporter,
    *,
    replace_taxonomy: bool = False,
    task_at_start: Task | None = None,
) -> None:
    """Write the settings and the taxonomy of `live` to the store, except what the user has edited.

    `previous` is the version that was live until now. After training, `task_at_start` is the task
    as the settings had it when the command began.
    """
    with home.store.lock(SETTINGS_LOCK):
        home = home.with_current_tasks()
        if live.name in home.settings.tasks:
            task = _merge_settings(home.task(live.name), live, previous, task_at_start, reporter)
            task = _merge_taxonomy(home, task, live, previous, replace_taxonomy, reporter)
        elif live.trained:
            task = live.trained.task
            task = _replace_taxonomy_file(
                home, live.name, task, home.registry.taxonomy(live), reporter
            )
            reporter.notice(f"Added the task {live.name}.")
        else:
            return
        if task != home.settings.tasks.get(live.name):
            save_task(home, live.name, task)


def _merge_settings(
    task: Task,
    live: Manifest,
    previous: Manifest | None,
    task_at_start: Task | None,
    reporter: Reporter,
) -> Task:
    """Return the task with each setting of `live` that the user has not changed meanwhile."""
    wanted = TaskOptions.of(live.config)._asdict()
    base = TaskOptions.of(task_at_start or (previous or live).config)._asdict()
    changes = {field: wanted[field] for field in wanted if getattr(task, field) == base[field]}
    if previous and not task_at_start:
        changes["precision"] = _merge_precision(task.precision, live, previous)
    if task.stream and live.trained and not live.trained.task.stream:
        # It was trained on a file alone, so its template names that file's columns.
        changes.pop("template", None)
    merged = msgspec.structs.replace(task, **changes)
    for field, built in wanted.items():
        value = getattr(merged, field)
        if value != getattr(task, field):
            reporter.notice(f"The {field} of {live.name} is now {value!r}.")
        elif value != built:
            reporter.notice(
                f"The {field} of {live.name} stays {value!r}, though {live.card.model} was built "
                f"with {built!r}. The next version will use yours."
            )
    return merged


def _merge_precision(written: float, live: Manifest, previous: Manifest) -> float:
    """Return the precision target after a promotion or a rollback.

    Only the effect of `tagwell train --precision` is undone or done again. Any other difference
    between two versions comes from the user's own edit, which stays.
    """
    older, newer = sorted((previous, live), key=lambda manifest: manifest.version)
    replaced = newer.trained.replaced_precision if newer.trained else None
    option = TaskOptions.of(newer.config).precision
    if replaced is None or option == TaskOptions.of(older.config).precision:
        return written
    if newer is live:
        return option if written == replaced else written
    return replaced if written == option else written


def _merge_taxonomy(
    home: Home,
    task: Task,
    live: Manifest,
    previous: Manifest | None,
    replace: bool,
    reporter: Reporter,
) -> Task:
    """Write the taxonomy of `live`. A file that was edited since `previous` needs `replace`."""
    written = home.taxonomy(live.name).version
    if written == live.taxonomy:
        return task
    if replace or (previous and written == previous.taxonomy):
        return _replace_taxonomy_file(home, live.name, task, home.registry.taxonomy(live), reporter)
    reporter.notice(
        f"{task.taxonomy} has edits that {live.card.model} lacks. Train again to use them."
    )
    return task


def _replace_taxonomy_file(
    home: Home, name: str, task: Task, taxonomy: Taxonomy, reporter: Reporter
) -> Task:
    """Replace the task's file, keeping a copy. A file that is not this task's own YAML stays."""
    store = home.store
    key = home.taxonomy_key(task)
    path = home.path / task.taxonomy
    tasks = home.settings.tasks
    sharing = [other for other in tasks if home.path / tasks[other].taxonomy == path]
    inside = path.resolve().is_relative_to(home.path)
    if sharing == [name] and inside and path.suffix in (".yaml", ".yml"):
        copy = f"{key}.{home.taxonomy(name).version}.bak"
        store.write(copy, store.read(key) or b"")
        reporter.notice(f"Replaced {store.locate(key)}. The old one is {PurePosixPath(copy).name}.")
    elif store.modified_at(key) is not None:
        task = msgspec.structs.replace(task, taxonomy=f"taxonomies/{name}-{taxonomy.version}.yaml")
    home.write_taxonomy(task, taxonomy)
    return task


def save_task(home: Home, name: str, task: Task | None) -> None:
    """Add or change a task in the store, or with None remove it."""
    store_tasks(home.store, {name: task}, home.listed_tasks())
