"""A machine's copies of the files on S3. Any of them may be deleted at any time.

contents/SHA256            each content once
views/KEY.DIGEST/NAME      hard links to the contents of one state of a file or a folder

A view never changes, so processes that have seen different states don't disturb each other.
"""

import os
import shutil
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path, PurePosixPath
from urllib.parse import quote, unquote

from tagwell_core.atomic import atomic_path, delete_abandoned
from tagwell_core.errors import TagwellError
from tagwell_core.hashing import digest, file_hash
from tagwell_core.store.bucket import Bucket
from tagwell_core.store.index import Entry, Snapshot

GRACE_SECONDS = 5
"""How long an outdated copy stays after it was handed out, so that its reader can open it."""


class LocalCopies:
    def __init__(self, root: Path, bucket: Bucket) -> None:
        self._root = root
        self._contents = root / "contents"
        self._views = root / "views"
        self._bucket = bucket

    def view(self, key: str, entries: Mapping[str, Entry]) -> Path:
        """Return the path of a file or a folder with these entries, fetching what is missing."""
        view = self._views / _view_name(key, entries)
        parent = PurePosixPath(key).parent
        for name, entry in entries.items():
            path = view / PurePosixPath(name).relative_to(parent)
            if not path.exists():
                self._root.mkdir(mode=0o700, parents=True, exist_ok=True)
                _link(self._content(entry), path)
        with suppress(FileNotFoundError):
            os.utime(view)
        return view / PurePosixPath(key).name

    def keep(self, entry: Entry, source: Path) -> None:
        """Take an uploaded file that nobody will change as the copy, which saves a download."""
        _link(source, self._contents / entry.sha256)

    def evict(self, key: str, entries: Mapping[str, Entry]) -> None:
        shutil.rmtree(self._views / _view_name(key, entries), ignore_errors=True)
        for entry in entries.values():
            (self._contents / entry.sha256).unlink(missing_ok=True)

    def prune(self, snapshot: Snapshot, at_once: str | None = None) -> bool:
        """Delete the copies of what the store no longer has. Returns False if some must wait.

        Those of keys that start with `at_once` don't wait.
        """
        is_done = True
        threshold = time.time() - GRACE_SECONDS
        for view in self._views.glob("*"):
            key = unquote(view.name.rpartition(".")[0])
            if view.name == _view_name(key, snapshot.under(key)):
                continue
            with suppress(FileNotFoundError):
                if view.stat().st_mtime < threshold or (at_once and f"{key}/".startswith(at_once)):
                    shutil.rmtree(view, ignore_errors=True)
                else:
                    is_done = False
        # A view has links of its own, and a content that goes too soon is only fetched again.
        current = {entry.sha256 for entry in snapshot.index.files.values()}
        for path in self._contents.glob("[!.]*"):
            if path.name not in current:
                path.unlink(missing_ok=True)
        delete_abandoned(self._contents)
        return is_done

    def _content(self, entry: Entry) -> Path:
        path = self._contents / entry.sha256
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            with atomic_path(path) as partial:
                with partial.open("wb") as file:
                    self._bucket.download(entry.object, entry.size, file)
                if file_hash(partial).hex() != entry.sha256:
                    raise TagwellError(
                        f"The store's object {entry.object} is damaged. Restore it from a backup."
                    )
                os.utime(partial, ns=(entry.modified_at, entry.modified_at))
        return path


def _view_name(key: str, entries: Mapping[str, Entry]) -> str:
    state = digest(*(f"{name} {entry.sha256}" for name, entry in entries.items()))
    return f"{quote(key, safe='')}.{state[:16]}"


def _link(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        target.hardlink_to(source)
    except FileExistsError:
        pass
    except OSError:
        with atomic_path(target) as partial:
            shutil.copyfile(source, partial)
