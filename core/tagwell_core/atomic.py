"""Writes files so that a reader, or a crash, finds the old content or the new, never a part."""

import fcntl
import glob
import os
import secrets
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """Yield a temporary path to write to, which then replaces `path` and keeps its permissions."""
    delete_abandoned(path.parent, glob.escape(path.name))
    partial = path.with_name(f".{path.name}.{secrets.token_hex(4)}.partial")
    mode = stat.S_IMODE(path.stat().st_mode) if path.exists() else None
    try:
        with partial.open("x") as held:
            fcntl.flock(held, fcntl.LOCK_EX)
            if mode is not None:
                os.fchmod(held.fileno(), mode | stat.S_IWUSR)
            yield partial
            if mode is not None:
                partial.chmod(mode)
            fsync(partial)
            partial.replace(path)
        fsync(path.parent)
    finally:
        partial.unlink(missing_ok=True)


def delete_abandoned(folder: Path, names: str = "*") -> None:
    """Delete what killed writers of these files left, which may hold data that was erased since."""
    for partial in folder.glob(f".{names}.*.partial"):
        with suppress(BlockingIOError, FileNotFoundError), partial.open() as file:
            # An empty file holds no data, and its writer may be about to lock it.
            if os.fstat(file.fileno()).st_size:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                partial.unlink()


def write_atomically(path: Path, data: bytes) -> None:
    with atomic_path(path) as partial:
        partial.write_bytes(data)


def publish_folder(draft: Path, folder: Path) -> None:
    """Rename a finished folder into place, once all of its files are on disk."""
    for path in (*draft.rglob("*"), draft):
        fsync(path)
    draft.chmod(0o755)
    draft.rename(folder)
    fsync(folder.parent)


def fsync(path: Path) -> None:
    """Flush a file or a folder. A rename can otherwise reach the disk before the data does."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
