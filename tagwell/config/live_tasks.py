"""Lets a running role see tasks come, go and change, with no restart."""

import logging
import time
from collections.abc import ItemsView, Iterator, Mapping, ValuesView
from contextlib import suppress
from pathlib import Path

import msgspec

from tagwell.config import task_store
from tagwell.config.home import Home
from tagwell_core.errors import TagwellError
from tagwell_core.store.base import StoreUnavailable
from tagwell_models.model_config import TaskOptions
from tagwell_models.tasks import Task

logger = logging.getLogger(__name__)
CHECK_SECONDS = 0.1
"""Less than a command takes to start, so that rows sent after `tasks add` keep the new fields."""


def _modified_at(path: Path) -> int | None:
    try:
        return path.stat().st_mtime_ns
    except OSError:
        return None


class WrittenTasks:
    """Reads the tasks again whenever the settings or the task store have changed."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self._tasks = dict(home.settings.tasks)
        self._read_at: object = None

    def current(self) -> dict[str, Task]:
        """Return the tasks. While a file is in mid-edit, they stay as they were."""
        home = self._home
        files = [home.settings_file]
        if home.settings.store:
            # Opening the home passes their edits on to the store.
            files += [home.path / task.taxonomy for task in self._tasks.values()]
        times = [home.store.modified_at(task_store.FILE), *map(_modified_at, files)]
        if times != self._read_at:
            try:
                self._tasks = dict(Home.open(home.path).settings.tasks)
            except StoreUnavailable:
                return self._tasks
            except (TagwellError, OSError) as error:
                logger.warning("The tasks stay as they were: %s", error)
            self._read_at = times
        return self._tasks


class LiveTasks(Mapping[str, Task]):
    """The home's tasks as they are now. Iterate over `items()` to get one consistent state.

    A new task waits until it has a live model. A new template waits until a model that was built
    with it is live.
    """

    def __init__(self, home: Home) -> None:
        self._home = home
        self._written = WrittenTasks(home)
        self._in_force = {name: _as_trained(home, name) for name in home.settings.tasks}
        self._next_check = 0.0

    def __getitem__(self, name: str) -> Task:
        return self._current()[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._current())

    def __len__(self) -> int:
        return len(self._current())

    def items(self) -> ItemsView[str, Task]:
        return self._current().items()

    def values(self) -> ValuesView[Task]:
        return self._current().values()

    def _current(self) -> dict[str, Task]:
        if time.monotonic() >= self._next_check:
            self._next_check = time.monotonic() + CHECK_SECONDS
            written = self._written.current()
            # A registry that can't be read now is tried again at the next check.
            with suppress(TagwellError, OSError):
                chosen = {name: self._choose(name, task) for name, task in written.items()}
                self._in_force = {name: task for name, task in chosen.items() if task}
        return self._in_force

    def _choose(self, name: str, written: Task) -> Task | None:
        """Return the task to use now, or None if it has no model yet."""
        before = self._in_force.get(name)
        if before and before.template == written.template:
            return written
        live = self._home.registry.live(name)
        if live is None:
            return before
        is_new_to_stream = before is None or before.stream != written.stream
        is_built_for_it = TaskOptions.of(live.config).template == written.template
        return written if is_new_to_stream or is_built_for_it else before


def _as_trained(home: Home, name: str) -> Task:
    """Return a task with the template of its trained model, whose fields must be kept."""
    task = home.task(name)
    with suppress(TagwellError):
        live = home.registry.live(name)
        if live and live.trained and live.trained.task.stream == task.stream and live.template:
            return msgspec.structs.replace(task, template=live.template)
    return task
