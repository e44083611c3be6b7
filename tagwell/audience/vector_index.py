"""Embeds pages, and keeps a nearest-neighbour index of their vectors in step with the store."""

import hashlib
import logging
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import cast

import msgspec
import numpy as np
from more_itertools import chunked
from numpy.typing import NDArray

from tagwell.audience.store import ReadStore
from tagwell_core.atomic import atomic_path
from tagwell_models.encoders.loading import base_encoder
from tagwell_models.encoders.text_encoder import TextEncoder
from tagwell_models.settings import ModelSettings

# isort: split
# usearch makes its libraries' symbols global, and ONNX Runtime crashes if it loads after that.
from usearch.index import Index

logger = logging.getLogger(__name__)
Vector = NDArray[np.float32]
MAX_TOKENS = 1024
PAGE_BATCH_SIZE = 16
MAX_UNSAVED_CHANGES = 2000
"""The index is saved after this many changes. Whoever opens it applies the later ones."""
INITIAL_NEIGHBOURS = 128
MAX_NEIGHBOURS = 32_768
INDEX_BATCH_SIZE = 10_000
FORMAT = b"tagwell-index/2"
"""A saved index is USearch's bytes, then this, then the SHA-256 of those bytes."""
TRAILER_BYTES = len(FORMAT) + hashlib.sha256().digest_size


class Embedder:
    """Embeds texts with the base encoder, which it loads on first use."""

    def __init__(self, settings: ModelSettings) -> None:
        self._settings = msgspec.structs.replace(settings, max_tokens=MAX_TOKENS)

    @cached_property
    def _encoder(self) -> TextEncoder:
        return base_encoder(self._settings)

    def __call__(self, texts: Sequence[str]) -> Vector:
        return self._encoder.embed(texts)

    def embed_next_batch(self, store: ReadStore) -> int:
        """Embed one batch of waiting pages, and return how many there were."""
        waiting = "SELECT id, digest, text FROM pages WHERE text IS NOT NULL LIMIT ?"
        pages = store.all(waiting, PAGE_BATCH_SIZE)
        if not pages:
            return 0
        vectors = self([text for *_, text in pages])
        with store.transaction():
            for (page, digest, _), vector in zip(pages, vectors, strict=True):
                put_vector(store, page, digest, vector)
        return len(pages)


def put_vector(store: ReadStore, page: int, digest: str, vector: Vector) -> None:
    """Store a page's vector, unless the page has changed since its text had this digest."""
    if store.one("SELECT 1 FROM pages WHERE id=? AND digest=? AND vector IS NULL", page, digest):
        insert = "INSERT INTO vectors VALUES (NULL, ?) RETURNING id"
        row = store.one(insert, vector.astype(np.float16).tobytes())
        store.execute("UPDATE pages SET vector=?, text=NULL WHERE id=?", row, page)


def decode_vector(stored: bytes) -> Vector:
    return np.frombuffer(stored, np.float16).astype(np.float32)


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
                self._index = Index(ndim=vectors.shape[1], metric="cos", dtype="f16")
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


def _save(index: Index, path: Path) -> None:
    with atomic_path(path) as partial:
        index.save(partial)
        trailer = _trailer(np.memmap(partial, mode="r").data)
        with partial.open("ab") as file:
            file.write(trailer)


def _load(path: Path) -> Index | None:
    """Return the saved index, or None if it must be built from the store's vectors.

    USearch trusts what it reads: a damaged file may crash it, or give wrong neighbours.
    """
    try:
        content = np.memmap(path, mode="r").data if path.stat().st_size else memoryview(b"")
    except FileNotFoundError:
        return None
    if content[-TRAILER_BYTES:] == _trailer(content[:-TRAILER_BYTES]):
        return Index.restore(path)
    logger.warning("%s is damaged or has an older format. It is being rebuilt.", path)
    path.unlink(missing_ok=True)
    return None


def _trailer(content: memoryview) -> bytes:
    return FORMAT + hashlib.sha256(content).digest()
