"""Keeps a nearest-neighbour index of the pages' vectors in step with the store."""

import hashlib
import logging
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, cast

import numpy as np
from more_itertools import chunked

from tagwell.audience.embeddings import Vector, decode_vector
from tagwell.audience.store import ReadStore
from tagwell_core.atomic import atomic_path

if TYPE_CHECKING:
    from usearch.index import Index

logger = logging.getLogger(__name__)
MAX_UNSAVED_CHANGES = 2000
"""The index is saved after this many changes. Whoever opens it applies the later ones."""
INITIAL_NEIGHBOURS = 128
MAX_NEIGHBOURS = 32_768
INDEX_BATCH_SIZE = 10_000
FORMAT = b"tagwell-index/2"
"""A saved index is USearch's bytes, then this, then the SHA-256 of those bytes."""
TRAILER_BYTES = len(FORMAT) + hashlib.sha256().digest_size


class PageIndex:
    """A USearch index keyed by the row ids of `vectors`, where a new text always gets a new id."""

    def __init__(self, store: ReadStore) -> None:
        self._store = store
        self._generation: str | None = None
        self._index: Index | None = None
        self._last_added = 0
        self._last_dropped = 0
        self._unsaved_changes = 0

    def nearest(self, vector: Vector) -> Iterator[tuple[int, float]]:
        """Yield vector ids with their cosine, nearest first, widening the search as needed."""
        self.sync()
        count = INITIAL_NEIGHBOURS
        seen = set()
        while self._index is not None and count <= MAX_NEIGHBOURS:
            found = self._index.search(vector, count)
            for key, distance in zip(found.keys.tolist(), found.distances.tolist(), strict=True):
                if key not in seen:
                    seen.add(key)
                    yield key, round(1 - distance, 4)
            if count >= len(self._index):
                return
            count *= 4

    def sync(self) -> None:
        """Apply the store's added and dropped vectors, and save the index if many have changed."""
        store = self._store
        path = store.folder / f"{store.version.generation}.usearch"
        if self._generation != path.stem:
            self._open(path)
        added = store.sql.execute("SELECT id, vector FROM vectors WHERE id > ?", [self._last_added])
        for batch in chunked(added, INDEX_BATCH_SIZE):
            keys = np.array([key for key, _ in batch])
            vectors = np.stack([decode_vector(stored) for _, stored in batch])
            if self._index is None:
                self._index = _index_class()(ndim=vectors.shape[1], metric="cos", dtype="f16")
            self._index.add(keys, vectors)
            self._last_added = int(keys[-1])
            self._unsaved_changes += len(batch)
        if self._index is None:
            return
        dropped = "SELECT id, vector FROM dropped_vectors WHERE id > ?"
        for row, key in store.all(dropped, self._last_dropped):
            self._last_dropped = row
            self._unsaved_changes += cast(int, self._index.remove(key))
        if self._unsaved_changes >= MAX_UNSAVED_CHANGES:
            _save(self._index, path)
            self._unsaved_changes = 0

    def _open(self, path: Path) -> None:
        """Start again from a generation's saved index, or from nothing if it has none."""
        self._generation = path.stem
        self._last_added = 0
        self._last_dropped = 0
        self._index = _load(path)
        if self._index is not None:
            self._last_added = int(np.max(np.asarray(self._index.keys), initial=0))


def _index_class() -> type["Index"]:
    """Import USearch, which only the queries about pages need."""
    # USearch makes its libraries' symbols global, and ONNX Runtime crashes if it loads after that.
    import onnxruntime  # noqa: F401
    from usearch.index import Index

    return Index


def _save(index: "Index", path: Path) -> None:
    with atomic_path(path) as partial:
        index.save(partial)
        trailer = _trailer(np.memmap(partial, mode="r").data)
        with partial.open("ab") as file:
            file.write(trailer)


def _load(path: Path) -> "Index | None":
    """Return the saved index, or None if it must be built from the store's vectors.

    USearch trusts what it reads: a damaged file may crash it, or give wrong neighbours.
    """
    try:
        content = np.memmap(path, mode="r").data if path.stat().st_size else memoryview(b"")
    except FileNotFoundError:
        return None
    if content[-TRAILER_BYTES:] == _trailer(content[:-TRAILER_BYTES]):
        return _index_class().restore(path)
    logger.warning("%s is damaged or has an older format. It is being rebuilt.", path)
    path.unlink(missing_ok=True)
    return None


def _trailer(content: memoryview) -> bytes:
    return FORMAT + hashlib.sha256(content).digest()
