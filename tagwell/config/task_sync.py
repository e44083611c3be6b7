"""Keeps a task's settings and taxonomy file in step with the version that goes live."""

import shutil
from contextlib import AbstractContextManager

import msgspec
import yaml
from filelock import FileLock, Timeout

from tagwell.config.home import Home, starter_tasks
from tagwell.config.settings import read_settings
from tagwell.config.task_store import read_stored_tasks, write_stored_tasks
from tagwell.config.yaml_edit import update_yaml
from tagwell.readers.sources import decode
from tagwell.reporting import Reporter
from tagwell.writers.taxonomies import write_taxonomy
from tagwell_core.atomic import write_atomically
from tagwell_core.errors import TagwellError
from tagwell_models.model_config import TaskOptions
from tagwell_models.registry import Manifest
from tagwell_models.tasks import Task
from tagwell_models.taxonomy.tree import Taxonomy

SETTINGS_LOCK = ".settings.lock"


class TaskLocked(TagwellError):
    """Another process holds the task's lock."""


def training_lock(home: Home, name: str) -> AbstractContextManager[object]:
    """Take the lock that is held while a task is trained or its taxonomy is changed."""
    folder = home.training_folder(name)
    folder.mkdir(parents=True, exist_ok=True)
    try:
        return FileLock(folder / ".lock").acquire(blocking=False)
    except Timeout:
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
    """Write the settings and the taxonomy of `live` to the home, except what the user has edited.

    `previous` is the version that was live until now. After training, `task_at_start` is the task
    as the settings had it when the command began.
    """
    with FileLock(home.path / SETTINGS_LOCK):
        home = Home.open(home.path)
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
            _write_task(home, live.name, task)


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
    path = home.path / task.taxonomy
    tasks = home.settings.tasks
    sharing = [other for other in tasks if home.path / tasks[other].taxonomy == path]
    inside = path.resolve().is_relative_to(home.path)
    if sharing == [name] and inside and path.suffix in (".yaml", ".yml"):
        copy = path.with_name(f"{path.name}.{home.taxonomy(name).version}.bak")
        shutil.copyfile(path, copy)
        reporter.notice(f"Replaced {path}. The old one is {copy.name}.")
    elif path.exists():
        path = home.path / "taxonomies" / f"{name}-{taxonomy.version}.yaml"
    write_taxonomy(path, taxonomy)
    return msgspec.structs.replace(task, taxonomy=path.relative_to(home.path).as_posix())


def save_task(home: Home, name: str, task: Task | None) -> None:
    """Add or change a task, or with None remove it."""
    with FileLock(home.path / SETTINGS_LOCK):
        _write_task(home, name, task)


def _write_task(home: Home, name: str, task: Task | None) -> None:
    """Write a task to the task store, or to its entry in the settings, which would override it."""
    listed = read_settings(home.settings_file).tasks
    stored = read_stored_tasks(home.path)
    changed = {other: entry for other, entry in stored.items() if other != name}
    if name not in listed and (task or name in starter_tasks()):
        changed[name] = task
    if task is None and list(listed) == [name]:
        # An empty list would bring back the starter's tasks.
        changed = dict.fromkeys(starter_tasks()) | changed
    if changed != stored:
        write_stored_tasks(home.path, changed)
    if name in listed:
        _edit_settings(home, name, task)


def _edit_settings(home: Home, name: str, task: Task | None) -> None:
    """Change or remove a task's entry, and keep the user's comments, order and quotes."""
    path = home.settings_file.resolve()
    text = decode(path.read_bytes(), str(path)).replace("\r\n", "\n")
    settings = yaml.safe_load(text)
    written = dict(settings["tasks"])
    if task:
        # A field that has its default value is written only if the user had written it.
        fields = {**msgspec.to_builtins(task), **written[name]}
        written[name] = {field: getattr(task, field) for field in fields}
    else:
        del written[name]
    write_atomically(path, update_yaml(text, {**settings, "tasks": written}).encode())
