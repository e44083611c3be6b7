"""Keeps a task's settings and taxonomy file in step with the version that goes live."""

import shutil
from contextlib import AbstractContextManager
from pathlib import Path

import msgspec
from filelock import FileLock, Timeout
from ruamel.yaml import YAML
from ruamel.yaml.scalarstring import DoubleQuotedScalarString

from tagwell.cli.terminal import say
from tagwell.config.home import Home
from tagwell.readers.taxonomies import write_taxonomy
from tagwell_core.errors import TagwellError
from tagwell_models.registry import Manifest
from tagwell_models.tasks import Task, built_with
from tagwell_models.taxonomy.tree import Taxonomy


class Busy(TagwellError):
    """Another process holds the task's lock."""


def training_lock(home: Home, name: str) -> AbstractContextManager[object]:
    """Held while a task is trained or its taxonomy is changed."""
    (folder := home.training_folder(name)).mkdir(parents=True, exist_ok=True)
    try:
        return FileLock(folder / ".lock").acquire(blocking=False)
    except Timeout:
        raise Busy(f"{name} is being trained already. Wait for that run to end.") from None


def adopt(home: Home, live: Manifest, before: Manifest | None, *, overrule: bool = False) -> None:
    """Call it once `live` is live. It is in the registry whole, so a crash before this is safe.

    What the user has edited since `before` stays, unless the command itself was to replace it.
    """
    with FileLock(home.path / ".settings.lock"):
        home = Home.open(home.path)
        if live.name in home.settings.tasks:
            task = _updated(home, live, before, overrule)
        elif "task" in live.config:
            task = msgspec.convert(live.config["task"], Task)
            task = _with_taxonomy(home, live.name, task, home.registry.taxonomy(live))
            say(f"Added the task {live.name} to {home.settings_file}.")
        else:
            return
        if task != home.settings.tasks.get(live.name):
            _write_task(home, live.name, task)


def _updated(home: Home, live: Manifest, before: Manifest | None, overrule: bool) -> Task:
    task, now, was = (
        home.task(live.name),
        built_with(live.config),
        built_with((before or live).config),
    )
    changes = {x: now[x] for x in now if overrule or getattr(task, x) == was[x]}
    if not overrule and task.stream and not live.config.get("task", {"stream": True}).get("stream"):
        # It was trained on a file alone, so its template names that file's columns.
        changes.pop("template", None)
    if changes.get("template", task.template) != task.template:
        say(f"The template of {live.name} is now {changes['template']!r}.")
    task = msgspec.structs.replace(task, **changes)
    written = home.taxonomy(live.name).version
    if written == live.taxonomy:
        return task
    if overrule or (before and written == before.taxonomy):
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
    partial = Path(f"{path}.partial")
    # The file may hold a password.
    partial.touch(mode=path.stat().st_mode)
    yaml.dump(document, partial)
    partial.replace(path)
