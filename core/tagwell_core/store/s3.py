"""A store on S3.

index.json                 each file's object, and each lock's holder
objects/KEY.RANDOM         the contents, which never change
heartbeats/TOKEN           one for each lock that is held

A change uploads its objects, and then replaces the index by a conditional write. So a change of
many files is one step, and one small request tells a process whether anything is new.
"""

import atexit
import hashlib
import logging
import secrets
import shutil
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

from tenacity import Retrying, retry_if_exception_type, stop_after_delay, wait_fixed

from tagwell_core.errors import TagwellError
from tagwell_core.hashing import digest, remembered_file_hash
from tagwell_core.store.base import Change, Lock, Store, StoreUnavailable
from tagwell_core.store.bucket import RETRY_SECONDS, Bucket
from tagwell_core.store.index import Entry, Index, Snapshot, entries_under
from tagwell_core.store.local_copies import LocalCopies
from tagwell_core.store.locations import open_store
from tagwell_core.store.shared_index import SharedIndex

logger = logging.getLogger(__name__)
POLL_SECONDS = 1.0
FIRST_CONTACT_SECONDS = 10
"""A store that never answered may be misnamed, so only later outages are waited out."""
MAX_FETCH_ATTEMPTS = 5
OBJECTS = "objects"
CACHE = "store-cache"
Content = bytes | Path


class S3Store(Store):
    """Reads from the latest index that a thread has fetched, so an outage stops no reader."""

    def __init__(self, url: str, work_folder: Path) -> None:
        self.url = url
        self.work_folder = work_folder
        self._bucket = Bucket(url)
        self._shared = SharedIndex(self._bucket)
        self._copies = LocalCopies(work_folder / CACHE / digest(url)[:12], self._bucket)
        self._closed = threading.Event()
        Retrying(
            retry=retry_if_exception_type(StoreUnavailable),
            stop=stop_after_delay(FIRST_CONTACT_SECONDS),
            wait=wait_fixed(RETRY_SECONDS),
            reraise=True,
        )(self._shared.fetch)
        self._copies.prune(self._shared.snapshot)
        threading.Thread(target=self._follow, name="store", daemon=True).start()
        atexit.register(self.close)

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(open_store, must_wait=True), (self.url, self.work_folder)

    def close(self) -> None:
        """Stop following the store."""
        self._closed.set()

    def file(self, key: str) -> Path:
        for _ in range(MAX_FETCH_ATTEMPTS):
            try:
                return self._copies.view(key, self._shared.snapshot.under(key))
            except FileNotFoundError:
                # A newer change has deleted the object, or somebody is deleting the cache.
                self._bucket.patiently(self._shared.fetch)
        raise TagwellError(f"An object of {self.locate(key)} is gone. Restore it from a backup.")

    def folder(self, key: str) -> Path:
        return self.file(key)

    def glob(self, pattern: str) -> list[str]:
        return self._shared.snapshot.glob(pattern)

    def keys(self, folder: str) -> list[str]:
        return [key for key in self._shared.snapshot.under(folder) if key != folder]

    def modified_at(self, key: str) -> int | None:
        entry = self._shared.snapshot.index.files.get(key)
        return entry.modified_at if entry else None

    def update(self, key: str, change: Change) -> None:
        # If the file is newer than the index that is edited, the conditional write fails.
        self._change(lambda _: {key: change(self.read(key))})

    @contextmanager
    def writing(self, key: str) -> Iterator[Path]:
        with tempfile.TemporaryDirectory() as scratch:
            path = Path(scratch, PurePosixPath(key).name)
            yield path
            data = path.read_bytes()
        self.write(key, data)

    @contextmanager
    def editing(self, key: str) -> Iterator[Path]:
        before = {name: self.read(name) or b"" for name in self.keys(key)}
        # In the cache, a file that is deleted meanwhile would be taken for the caller's deletion.
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch, key)
            folder.mkdir(parents=True)
            for name, data in before.items():
                Path(scratch, name).parent.mkdir(parents=True, exist_ok=True)
                Path(scratch, name).write_bytes(data)
            yield folder
            after = {name: path.read_bytes() for name, path in _files(key, folder).items()}
        changed = [name for name in before | after if before.get(name) != after.get(name)]
        self._change(lambda _: {name: after.get(name) for name in changed})

    def add_folder(self, key: str, draft: Path) -> None:
        files = _files(key, draft)
        self._change(lambda index: {**dict.fromkeys(entries_under(index, key)), **files})
        with suppress(OSError):
            for name, entry in self._shared.snapshot.under(key).items():
                if name in files and _sha256(files[name]) == entry.sha256:
                    self._copies.keep(entry, files[name])
        shutil.rmtree(draft, ignore_errors=True)

    def copy_in(self, files: Mapping[str, Path]) -> None:
        self._change(lambda _: files)

    def delete(self, key: str) -> None:
        self._change(lambda index: dict.fromkeys(entries_under(index, key)))

    def lock(self, key: str, *, wait: bool = True) -> Lock:
        return self._shared.lock(key, wait=wait)

    def locate(self, key: str) -> str:
        return f"{key} in the store {self.url}"

    def refresh(self) -> bool:
        if not self._bucket.is_down:
            with suppress(StoreUnavailable):
                self._shared.fetch()
                return True
        return False

    def wait_until_seen(self) -> None:
        time.sleep(2 * POLL_SECONDS)

    def evict(self, key: str) -> None:
        self._copies.evict(key, self._shared.snapshot.under(key))

    def purge(self, prefix: str) -> None:
        start = f"{OBJECTS}/{prefix}"

        def delete_leftovers() -> None:
            names = self._bucket.names(start.rpartition("/")[0])
            for name in set(names) - self._shared.fetch().index.objects():
                if name.startswith(start):
                    self._bucket.delete(name)

        self._bucket.patiently(delete_leftovers)
        self._copies.prune(self._shared.snapshot, at_once=prefix)

    def _change(self, contents: Callable[[Index], Mapping[str, Content | None]]) -> None:
        """Write files, and delete those whose content is None, in one step."""
        uploaded: dict[str, str] = {}

        def edit(index: Index) -> None:
            # An object that no entry names may be deleted at any time, so it is never reused.
            objects = {entry.sha256: entry.object for entry in index.files.values()}
            for key, content in contents(index).items():
                if content is None:
                    index.files.pop(key, None)
                    continue
                sha256 = _sha256(content)
                if key in index.files and index.files[key].sha256 == sha256:
                    continue
                if sha256 not in objects and sha256 not in uploaded:
                    name = f"{OBJECTS}/{key}.{secrets.token_hex(8)}"
                    self._bucket.put(name, content)
                    uploaded[sha256] = name
                name = objects.get(sha256) or uploaded[sha256]
                index.files[key] = Entry(name, sha256, *_size_and_time(content))

        self._shared.commit(edit)
        with suppress(StoreUnavailable):
            for name in set(uploaded.values()) - self._shared.snapshot.index.objects():
                self._bucket.delete(name)

    def _follow(self) -> None:
        """Fetch each new index, and delete this machine's copies of what has left the store."""
        pruned: Snapshot | None = None
        reported = None
        while not self._closed.wait(POLL_SECONDS):
            try:
                snapshot = self._shared.fetch()
                if snapshot is not pruned and self._copies.prune(snapshot):
                    pruned = snapshot
                reported = None
            except (TagwellError, OSError) as error:
                if not self._bucket.is_down and str(error) != reported:
                    logger.warning("%s", error)
                reported = str(error)


def _files(key: str, folder: Path) -> dict[str, Path]:
    paths = (path for path in folder.rglob("*") if path.is_file())
    return {f"{key}/{path.relative_to(folder).as_posix()}": path for path in paths}


def _sha256(content: Content) -> str:
    if isinstance(content, Path):
        return remembered_file_hash(content).hex()
    return hashlib.sha256(content).hexdigest()


def _size_and_time(content: Content) -> tuple[int, int]:
    if isinstance(content, Path):
        status = content.stat()
        return status.st_size, status.st_mtime_ns
    return len(content), time.time_ns()
