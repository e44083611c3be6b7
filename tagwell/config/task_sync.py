"""Keeps a task's settings and taxonomy file in step with the version that goes live."""

import shutil
from contextlib import AbstractContextManager

import msgspec
from filelock import FileLock, Timeout
from ruamel.yaml import YAML
from ruamel.yaml.scalarstring import DoubleQuotedScalarString

from tagwell.cli.terminal import say
from tagwell.config.home import Home
from tagwell.writers.taxonomies import write_taxonomy
from tagwell_core.atomic import atomic_path
from tagwell_core.errors import TagwellError
from tagwell_models.model_config import (
    TaskOptions,
)
from tagwell_models.registry import Manifest
from tagwell_models.tasks import Task
from tagwell_models.taxonomy.tree import Taxonomy


class TaskLocked(TagwellError):
    """Another process holds the task's lock."""


def training_lock(home: Home, name: str) -> AbstractContextManager[object]:
    """Held while a task is trained or its taxonomy is changed."""
    (folder := home.training_folder(name)).mkdir(parents=True, exist_ok=True)
    try:
        return FileLock(folder / ".lock").acquire(blocking=False)
    except Timeout:
        raise TaskLocked(f"{name} is being trained already. Wait for that run to end.") from None


def adopt(
    home: Home,
    live: Manifest,
    before: Manifest | None,
    *,
    replace_taxonomy: bool = False,
    started_with: Task | None = None,
) -> None:
    """Write the settings and the taxonomy of `live` to the home, except what the user has edited.

    Call it once `live` is live. It is in the registry whole, so a crash before this is safe.
    `before` is the version that was live until now. After training, `started_with` is the task as
    the settings had it when the command began.
    """
    with FileLock(home.path / ".settings.lock"):
        home = Home.open(home.path)
        if live.name in home.settings.tasks:
            task = _merge_settings(home.task(live.name), live, before, started_with)
            task = _merge_taxonomy(home, task, live, before, replace_taxonomy)
        elif live.trained:
            task = live.trained.task
            task = _with_taxonomy(home, live.name, task, home.registry.taxonomy(live))
            say(f"Added the task {live.name} to {home.settings_file}.")
        else:
            return
        if task != home.settings.tasks.get(live.name):
            _write_task(home, live.name, task)


def _merge_settings(
    task: Task, live: Manifest, before: Manifest | None, started_with: Task | None
) -> Task:
    """Return the task with each setting of `live` that the user has not changed meanwhile."""
    wanted = TaskOptions.of(live.config)._asdict()
    base = TaskOptions.of(started_with or (before or live).config)._asdict()
    changes = {field: x for field, x in wanted.items() if getattr(task, field) == base[field]}
    if before and not started_with:
        changes["precision"] = _precision(task.precision, live, before)
    if task.stream and live.trained and not live.trained.task.stream:
        # It was trained on a file alone, so its template names that file's columns.
        changes.pop("template", None)
    merged = msgspec.structs.replace(task, **changes)
    for field, built in wanted.items():
        value = getattr(merged, field)
        if value != getattr(task, field):
            say(f"The {field} of {live.name} is now {value!r}.")
        elif value != built:
            say(
                f"The {field} of {live.name} stays {value!r}, though {live.card.model} was built "
                f"with {built!r}. The next version will use yours."
            )
    return merged


def _precision(written: float, live: Manifest, before: Manifest) -> float:
    """Return the precision target after a promotion or a rollback.

    Only the effect of `tagwell train --precision` is undone or done again. Any other difference
    between two versions comes from the user's own edit, which stays.
    """
    older, newer = sorted((before, live), key=lambda manifest: manifest.version)
    replaced = newer.trained.replaced_precision if newer.trained else None
    option = TaskOptions.of(newer.config).precision
    if replaced is None or option == TaskOptions.of(older.config).precision:
        return written
    expected, wanted = (replaced, option) if newer is live else (option, replaced)
    return wanted if written == expected else written


def _merge_taxonomy(
    home: Home, task: Task, live: Manifest, before: Manifest | None, replace: bool
) -> Task:
    """Write the taxonomy of `live`. A file that was edited since `before` needs `replace`."""
    written = home.taxonomy(live.name).version
    if written == live.taxonomy:
        return task
    if replace or (before and written == before.taxonomy):
        return _with_taxonomy(home, live.name, task, home.registry.taxonomy(live))
    say(f"{task.taxonomy} has edits that {live.card.model} lacks. Train again to use them.")
    return task


def _with_taxonomy(home: Home, name: str, task: Task, taxonomy: Taxonomy) -> Task:
    """Replace the task's file, keeping a copy. A file that is not this task's own YAML stays."""
    path = home.path / task.taxonomy
    users = [other for other, x in home.settings.tasks.items() if home.path / x.taxonomy == path]
    inside = path.resolve().is_relative_to(home.path)
    if users == [name] and inside and path.suffix in (".yaml", ".yml"):
        copy = path.with_name(f"{path.name}.{home.taxonomy(name).version}.bak")
        shutil.copyfile(path, copy)
        say(f"Replaced {path}. The old one is {copy.name}.")
    elif path.exists():
        path = home.path / "taxonomies" / f"{name}-{taxonomy.version}.yaml"
    write_taxonomy(path, taxonomy)
    return msgspec.structs.replace(task, taxonomy=path.relative_to(home.path).as_posix())


def _write_task(home: Home, name: str, task: Task) -> None:
    """ruamel.yaml keeps the user's comments, order and quotes."""
    yaml = YAML()
    yaml.preserve_quotes, yaml.width = True, 1000
    path = home.settings_file.resolve()
    if (document := yaml.load(path)) is None:
        # Comments with no setting among them belong to no node, and would be lost.
        document = yaml.load(path.read_bytes() + b"\ntasks:\n")
    # With no tasks written the starter's are in force, and must stay so.
    tasks = {name: task} if document.get("tasks") else {**home.settings.tasks, name: task}
    document["tasks"] = document.get("tasks") or {}
    for each, wanted in tasks.items():
        # The settings are read as YAML 1.1, where a bare `no` or `on` is not text.
        key = DoubleQuotedScalarString(each) if len(each) <= len("off") else each
        written = document["tasks"].setdefault(key, {})
        for field in {**msgspec.to_builtins(wanted), **written}:
            if written.get(field) != (value := getattr(wanted, field)):
                written[field] = DoubleQuotedScalarString(value) if field == "template" else value
    with atomic_path(path) as partial:
        yaml.dump(document, partial)
