"""Writes files so that a reader, or a crash, finds the old content or the new, never a part."""

import fcntl
import glob
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """Yield a temporary path to write to, which then replaces `path` and keeps its permissions."""
    _delete_abandoned(path)
    partial = path.with_name(f".{path.name}.{secrets.token_hex(4)}.partial")
    try:
        with partial.open("x") as held:
            fcntl.flock(held, fcntl.LOCK_EX)
            if path.exists():
                shutil.copymode(path, partial)
            yield partial
            fsync(partial)
            partial.replace(path)
        fsync(path.parent)
    finally:
        partial.unlink(missing_ok=True)


def _delete_abandoned(path: Path) -> None:
    """Delete what killed writers left, which may hold data that has since been erased."""
    for partial in path.parent.glob(f".{glob.escape(path.name)}.*.partial"):
        with suppress(BlockingIOError, FileNotFoundError), partial.open() as file:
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
