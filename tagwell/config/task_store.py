"""The tasks that commands have added or changed. An entry in the settings overrides one."""

from pathlib import Path

import msgspec

from tagwell_core.atomic import write_atomically
from tagwell_core.errors import TagwellError, check_format
from tagwell_models.tasks import Task

FILE = "tasks.json"
FORMAT = 1
StoredTasks = dict[str, Task | None]
"""None stands for a starter task that was removed."""


class _File(msgspec.Struct):
    format: int
    tasks: msgspec.Raw


def read_stored_tasks(home: Path) -> StoredTasks:
    path = home / FILE
    try:
        stored = msgspec.json.decode(path.read_bytes(), type=_File)
        check_format(stored.format, FORMAT, str(path))
        return msgspec.json.decode(stored.tasks, type=StoredTasks)
    except FileNotFoundError:
        return {}
    except msgspec.DecodeError as error:
        raise TagwellError(f"{path} is damaged ({error}). Restore it from a backup.") from None


def write_stored_tasks(home: Path, tasks: StoredTasks) -> None:
    encoded = msgspec.json.encode({"format": FORMAT, "tasks": tasks})
    write_atomically(home / FILE, msgspec.json.format(encoded) + b"\n")
