"""The tasks that commands have added, changed or removed. No command rewrites the settings."""

from collections.abc import Mapping

import msgspec

from tagwell_core.errors import TagwellError, check_format
from tagwell_core.store.base import Store
from tagwell_models.tasks import Task

FILE = "tasks.json"
FORMAT = 1


class Amendment(msgspec.Struct, frozen=True):
    """What commands have made of a task that the settings list. A later edit there wins."""

    listed: Task
    """The entry in the settings at the time."""
    task: Task | None
    """None if the task was removed."""

    def apply(self, listed: Task) -> Task | None:
        if self.task is None:
            return None if listed == self.listed else listed
        unedited = {
            field: getattr(self.task, field)
            for field in Task.__struct_fields__
            if getattr(listed, field) == getattr(self.listed, field)
        }
        return msgspec.structs.replace(listed, **unedited)


class StoredTasks(msgspec.Struct, kw_only=True):
    format: int = FORMAT
    tasks: dict[str, Task | None] = {}
    """The tasks that the settings don't list. An entry there overrides one."""
    amendments: dict[str, Amendment] = {}

    def in_force(self, listed: Mapping[str, Task]) -> dict[str, Task]:
        """Return the tasks that hold together with those that the settings list."""
        tasks: dict[str, Task | None] = dict(listed)
        for name in listed.keys() & self.amendments.keys():
            tasks[name] = self.amendments[name].apply(listed[name])
        tasks |= {name: task for name, task in self.tasks.items() if name not in listed}
        return {name: task for name, task in tasks.items() if task}

    def set(self, name: str, task: Task | None, listed: Mapping[str, Task]) -> None:
        """Add or change a task, or with None remove it."""
        self.amendments.pop(name, None)
        if task and name not in listed:
            self.tasks[name] = task
            return
        self.tasks.pop(name, None)
        if name in listed and task != listed[name]:
            self.amendments[name] = Amendment(listed[name], task)


class _Header(msgspec.Struct):
    format: int


def read_stored_tasks(store: Store) -> StoredTasks:
    return _decode(store, store.read(FILE))


def store_tasks(store: Store, tasks: Mapping[str, Task | None], listed: Mapping[str, Task]) -> None:
    """Add or change these tasks, and remove those that are None."""

    def change(data: bytes | None) -> bytes:
        stored = _decode(store, data)
        for name, task in tasks.items():
            stored.set(name, task, listed)
        return msgspec.json.format(msgspec.json.encode(stored)) + b"\n"

    store.update(FILE, change)


def _decode(store: Store, data: bytes | None) -> StoredTasks:
    if data is None:
        return StoredTasks()
    where = store.locate(FILE)
    try:
        check_format(msgspec.json.decode(data, type=_Header).format, FORMAT, where)
        return msgspec.json.decode(data, type=StoredTasks)
    except msgspec.DecodeError as error:
        raise TagwellError(f"{where} is damaged ({error}). Restore it from a backup.") from None
