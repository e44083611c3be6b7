"""Opens the store at a URL."""

import threading
from pathlib import Path
from urllib.parse import unquote, urlsplit

from tagwell_core.errors import TagwellError
from tagwell_core.store.base import Store, StoreUnavailable
from tagwell_core.store.folder import FolderStore

_opened: dict[tuple[str, Path], Store] = {}
_opening = threading.Lock()


def normalize_url(url: str) -> str:
    """Return the one spelling of a store's URL, or raise an error if it is no such URL."""
    parts = urlsplit(url)
    if parts.scheme == "file" and parts.netloc in ("", "localhost") and parts.path.startswith("/"):
        return Path(unquote(parts.path)).resolve().as_uri()
    if parts.scheme == "s3" and parts.netloc and "@" not in parts.netloc:
        return url.rstrip("/")
    raise TagwellError("A store is named as s3://BUCKET/PREFIX, or as file:///ABSOLUTE/PATH.")


def open_store(url: str, home: Path, *, must_wait: bool = False) -> Store:
    """Return the store at a normalized URL. A process has one connection to each on S3.

    `home` is the folder for this machine's copies and drafts. With `must_wait`, even the first
    request waits out an outage.
    """
    if url.startswith("file:"):
        root = Path(unquote(urlsplit(url).path))
        # It will hold form submissions, so other users of the machine are kept out.
        root.mkdir(mode=0o700, parents=True, exist_ok=True)
        return FolderStore(root)

    from tagwell_core.store.s3 import S3Store

    with _opening:
        while (url, home) not in _opened:
            try:
                _opened[url, home] = S3Store(url, home)
            except StoreUnavailable:
                if not must_wait:
                    raise
        return _opened[url, home]
