"""Keeps a worker's copy of one partition's state in RocksDB."""

import asyncio
import shutil
import uuid
from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import islice, takewhile
from pathlib import Path
from typing import Any

import rocksdict
from filelock import FileLock, Timeout

from tagwell_streams.stages.base import Changes

OFFSET = b"__faust\0offset__"
"""Faust's key for the last offset of the changelog that the store has."""
PURGED = b"__tagwell\0purged__"
"""Present while the files hold nothing that was deleted before the last person was forgotten."""
FORGOTTEN = b"forgotten/"
"""Every stage writes a key with this prefix in the batch that forgets a person."""


class LocalStore:
    """One partition's state, as of some offset of its changelog."""

    def __init__(self, database: Callable[[], rocksdict.Rdict], close: Callable[[], None]) -> None:
        # Faust closes a database by dropping its reference, so no other may be kept.
        self._database = database
        self._close = close

    def get(self, key: bytes) -> bytes | None:
        value: bytes | None = self._database().get(key)
        return value

    def keys(self, start: bytes, end: bytes, limit: int) -> list[bytes]:
        found: Any = self._database().keys(from_key=start)
        return list(islice(takewhile(end.__gt__, found), limit))

    @property
    def changelog_position(self) -> int:
        """The first offset of the changelog that the store lacks."""
        last = self.get(OFFSET)
        return 0 if last is None else int(last) + 1

    def apply(self, changes: Changes, changelog_offset: int) -> None:
        """Bring the store up to a committed offset of the changelog, in one atomic write."""
        batch = rocksdict.WriteBatch(raw_mode=True)
        for key, value in changes.items():
            if value is None:
                batch.delete(key)
            else:
                batch.put(key, value)
        if any(key.startswith(FORGOTTEN) for key in changes):
            batch.delete(PURGED)
        batch.put(OFFSET, b"%d" % changelog_offset)
        self._database().write(batch)

    @property
    def needs_purge(self) -> bool:
        """Whether a person was forgotten since the last purge."""
        return self.get(PURGED) is None and bool(self.keys(FORGOTTEN, FORGOTTEN + b"\xff", 1))

    async def purge(self) -> None:
        """Rewrite the files without what is deleted, which RocksDB may otherwise keep for ever."""
        options = rocksdict.CompactOptions()
        options.set_bottommost_level_compaction(rocksdict.BottommostLevelCompaction.force())
        # It first flushes the memtable, which ends the write-ahead log.
        await asyncio.to_thread(self._database().compact_range, None, None, options)
        # The manifest names the first and last key of every old file, until it is opened anew.
        self._close()
        self._database().put(PURGED, b"")


def delete_idle_copies(worker_folder: Path, stream: str) -> None:
    """Delete a stage's stores from the neighbouring folders that no running worker has locked."""
    for folder in worker_folder.parent.glob("*/"):
        if folder != worker_folder:
            with suppress(Timeout), FileLock(folder / "lock").acquire(blocking=False):
                delete_folders(folder, folder.glob(stream))


def delete_folders(parent: Path, folders: Iterable[Path]) -> None:
    """Delete some folders of `parent`, so that a crash leaves no half of a store to be opened."""
    for folder in list(folders):
        folder.rename(parent / f"{uuid.uuid4().hex}.deleted")
    for folder in parent.glob("*.deleted"):
        shutil.rmtree(folder)
