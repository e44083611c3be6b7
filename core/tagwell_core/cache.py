"""A cache of folders that are slow to build. All homes share it, and any folder may be deleted."""

import os
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from tagwell_core.atomic import publish_folder
from tagwell_core.errors import TagwellError


def cached(kind: str, key: str, build: Callable[[Path], None]) -> Path:
    """Return the folder for a key. One process builds it, and it appears whole or not at all."""
    root = Path(os.environ.get("TAGWELL_CACHE") or user_cache_path("tagwell")) / kind
    folder = root / key
    try:
        if not folder.is_dir():
            root.mkdir(parents=True, exist_ok=True)
            with FileLock(root / f".{key}.lock"):
                if not folder.is_dir():
                    _build(folder, build)
    except OSError as error:
        raise TagwellError(
            f"Could not write to the cache {root} ({error}). "
            "Set TAGWELL_CACHE to a writable folder with room."
        ) from error
    return folder


def _build(folder: Path, build: Callable[[Path], None]) -> None:
    prefix = f".{folder.name}.partial-"
    for abandoned in folder.parent.glob(f"{prefix}*"):
        shutil.rmtree(abandoned, ignore_errors=True)
    partial = Path(tempfile.mkdtemp(prefix=prefix, dir=folder.parent))
    try:
        build(partial)
        for path in partial.rglob("*"):
            path.chmod(0o755 if path.is_dir() else 0o644)
        publish_folder(partial, folder)
    finally:
        shutil.rmtree(partial, ignore_errors=True)
