"""A store in a folder. A file system has no conditional write, so file locks take its place."""

import os
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from tagwell_core.atomic import atomic_path, publish_folder, write_atomically
from tagwell_core.store.base import Change, Lock, LockBusy, Store

MAX_COPIED_TWICE_BYTES = 2**20


class _HeldFile(Lock):
    def __init__(self, lock: FileLock) -> None:
        self._lock = lock

    @property
    def is_held(self) -> bool:
        return self._lock.is_locked

    def release(self) -> None:
        self._lock.release()


class FolderStore(Store):
    def __init__(self, root: Path) -> None:
        self.url = root.absolute().as_uri()
        self.work_folder = root
        self._root = root

    def file(self, key: str) -> Path:
        return self._root / key

    def folder(self, key: str) -> Path:
        return self._root / key

    def glob(self, pattern: str) -> list[str]:
        return self._keys_of(self._root.glob(pattern))

    def keys(self, folder: str) -> list[str]:
        return self._keys_of(self.folder(folder).rglob("*"))

    def modified_at(self, key: str) -> int | None:
        try:
            return self.file(key).stat().st_mtime_ns
        except (FileNotFoundError, NotADirectoryError):
            return None

    def update(self, key: str, change: Change) -> None:
        path = self._writable(key)
        with FileLock(path.with_name(f".{path.name}.lock")):
            write_atomically(path, change(self.read(key)))

    @contextmanager
    def writing(self, key: str) -> Iterator[Path]:
        yield self._writable(key)

    @contextmanager
    def editing(self, key: str) -> Iterator[Path]:
        self.folder(key).mkdir(parents=True, exist_ok=True)
        yield self.folder(key)

    def add_folder(self, key: str, draft: Path) -> None:
        self.delete(key)
        publish_folder(draft, self._writable(key))

    def copy_in(self, files: Mapping[str, Path]) -> None:
        copies: dict[tuple[int, int], Path] = {}
        for key, source in files.items():
            target = self._writable(key)
            status = source.stat()
            # Versions share their base models as hard links, and so do the copies.
            first = copies.setdefault((status.st_dev, status.st_ino), target)
            if first != target and status.st_size > MAX_COPIED_TWICE_BYTES:
                target.unlink(missing_ok=True)
                target.hardlink_to(first)
            else:
                with atomic_path(target) as partial:
                    shutil.copyfile(source, partial)
                    os.utime(partial, ns=(status.st_atime_ns, status.st_mtime_ns))

    def delete(self, key: str) -> None:
        path = self._root / key
        if path.is_dir():
            with tempfile.TemporaryDirectory(prefix=".removed-", dir=path.parent) as trash:
                path.rename(Path(trash, path.name))
        else:
            path.unlink(missing_ok=True)

    def lock(self, key: str, *, wait: bool = True) -> Lock:
        lock = FileLock(self._writable(key), thread_local=False)
        try:
            lock.acquire(blocking=wait)
        except Timeout:
            raise LockBusy(f"Another process holds {self.locate(key)}.") from None
        return _HeldFile(lock)

    def locate(self, key: str) -> str:
        return str(self._root / key)

    def secret(self, key: str, generate: Callable[[], str]) -> str:
        if self.modified_at(key) is None:
            # An update keeps a file's permissions.
            self.file(key).parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.file(key).touch(mode=0o600)
        return super().secret(key, generate)

    def _writable(self, key: str) -> Path:
        path = self._root / key
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def _keys_of(self, paths: Iterable[Path]) -> list[str]:
        return sorted(path.relative_to(self._root).as_posix() for path in paths if path.is_file())
