"""The interface of a store. A key is a path with slashes, such as `models/topics/live.json`."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Self

from tagwell_core.errors import TagwellError

Change = Callable[[bytes | None], bytes]
"""Makes a file's new content from its present one, which is None if there is no such file."""


class StoreUnavailable(TagwellError):
    """The store does not answer, and may do so later."""

    exit_status = os.EX_TEMPFAIL


class LockBusy(TagwellError):
    """Another holder has the lock."""


class LockLost(TagwellError):
    """The holder was silent for so long that another took its lock."""

    exit_status = os.EX_TEMPFAIL


class Lock(ABC):
    """A lock that has been taken. Leaving its `with` block releases it."""

    @property
    @abstractmethod
    def is_held(self) -> bool:
        """Whether no other process can have taken it since."""

    @abstractmethod
    def release(self) -> None:
        """Let another take the lock."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.release()


class Store(ABC):
    """A tree of files. A reader finds a file's old content or its new one, never a part.

    Taking a lock brings a process up to date with all that earlier holders wrote.
    """

    url: str
    work_folder: Path
    """A folder of this machine, from which `add_folder` can take a draft without a copy.

    It is no cache: a draft that lost some of its files would be published without them.
    """

    @abstractmethod
    def file(self, key: str) -> Path:
        """Return a local path to read the file from at once. It exists only if the file does."""

    @abstractmethod
    def folder(self, key: str) -> Path:
        """Return a local path to read all the files under a key from, as `file` does for one."""

    @abstractmethod
    def glob(self, pattern: str) -> list[str]:
        """Return the keys of the files that match, in order. A `*` does not match a slash."""

    @abstractmethod
    def keys(self, folder: str) -> list[str]:
        """Return the keys of all the files under a key, in order."""

    @abstractmethod
    def modified_at(self, key: str) -> int | None:
        """Return when a file was last written, in nanoseconds, or None if there is none."""

    @abstractmethod
    def update(self, key: str, change: Change) -> None:
        """Change a file, so that no other update is lost. `change` may be called again."""

    @abstractmethod
    def writing(self, key: str) -> AbstractContextManager[Path]:
        """Yield a path to write a file's whole new content to."""

    @abstractmethod
    def editing(self, key: str) -> AbstractContextManager[Path]:
        """Yield a folder whose files may be changed or deleted. The caller holds a lock for it."""

    @abstractmethod
    def add_folder(self, key: str, draft: Path) -> None:
        """Publish a finished folder in one step, in place of any other. The draft is used up."""

    @abstractmethod
    def copy_in(self, files: Mapping[str, Path]) -> None:
        """Copy files to these keys, and keep the times at which they were written."""

    @abstractmethod
    def delete(self, key: str) -> None:
        """Delete a file, or in one step a folder."""

    @abstractmethod
    def lock(self, key: str, *, wait: bool = True) -> Lock:
        """Take a lock. Without `wait`, raise `LockBusy` if it is held."""

    @abstractmethod
    def locate(self, key: str) -> str:
        """Say where a file is, for a message."""

    def refresh(self) -> bool:
        """Catch up with what other processes wrote. Returns False if the store is down."""
        return True

    def wait_until_seen(self) -> None:  # noqa: B027
        """Return once running roles have had the time to see what this process wrote."""

    def evict(self, key: str) -> None:  # noqa: B027
        """Drop this machine's copy of a folder, if it is only a copy."""

    def purge(self, prefix: str) -> None:  # noqa: B027
        """Delete the leftovers of earlier files under a prefix. The caller holds their lock."""

    def read(self, key: str) -> bytes | None:
        """Return a file's content, or None if there is no such file."""
        while self.modified_at(key) is not None:
            try:
                return self.file(key).read_bytes()
            except FileNotFoundError:
                # The file was deleted just now, or only this machine's copy was.
                continue
        return None

    def write(self, key: str, data: bytes) -> None:
        self.update(key, lambda _: data)

    def append(self, key: str, data: bytes) -> None:
        self.update(key, lambda old: (old or b"") + data)

    def secret(self, key: str, generate: Callable[[], str]) -> str:
        """Do what `setdefault` does, with a file that other users of a machine can't read."""
        return self.setdefault(key, generate)

    def setdefault(self, key: str, generate: Callable[[], str]) -> str:
        """Return the text in a file. The first process to ask for it generates it."""

        def fill(old: bytes | None) -> bytes:
            return old if old and old.strip() else f"{generate()}\n".encode()

        if not (self.read(key) or b"").strip():
            self.update(key, fill)
        return (self.read(key) or b"").decode().strip()
