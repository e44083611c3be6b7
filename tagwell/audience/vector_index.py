"""Pages' vectors: embedding them, and an index that follows the store."""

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
TOKENS = 1024
PAGE_BATCH_SIZE = 16
SAVE_AFTER = 2000
"""Changes. A process that opens the saved index makes the later ones itself."""
FIRST_SEARCHED, MAX_SEARCHED = 128, 32_768
FORMAT = b"tagwell-index/2"
"""A saved index is USearch's bytes, then this, then the SHA-256 of those bytes."""
TRAILER_BYTES = len(FORMAT) + hashlib.sha256().digest_size


class Embedder:
    def __init__(self, settings: ModelSettings) -> None:
        self._settings = msgspec.structs.replace(settings, max_tokens=TOKENS)

    @cached_property
    def _encoder(self) -> TextEncoder:
        return base_encoder(self._settings)

    def __call__(self, texts: Sequence[str]) -> Vector:
        return self._encoder.embed(texts)

    def embed_some(self, store: ReadStore) -> int:
        """Returns how many pages it took. A page that changes meanwhile keeps waiting."""
        waiting = "SELECT id, digest, text FROM pages WHERE text IS NOT NULL LIMIT ?"
        if not (pages := store.all(waiting, PAGE_BATCH_SIZE)):
            return 0
        vectors = self([text for *_, text in pages])
        with store.transaction():
            for (row, content, _), vector in zip(pages, vectors, strict=True):
                put_vector(store, row, content, vector)
        return len(pages)


def put_vector(store: ReadStore, page: int, content: str, vector: Vector) -> None:
    if store.one("SELECT 1 FROM pages WHERE id=? AND digest=? AND vector IS NULL", page, content):
        adding = "INSERT INTO vectors VALUES (NULL, ?) RETURNING id"
        row = store.one(adding, vector.astype(np.float16).tobytes())
        store.all("UPDATE pages SET vector=?, text=NULL WHERE id=?", row, page)


def unpack(stored: bytes) -> Vector:
    return np.frombuffer(stored, np.float16).astype(np.float32)


class PageIndex:
    """Its keys are rows of `vectors`. None is used twice, so a new text is a new key."""

    def __init__(self, store: ReadStore) -> None:
        self._store = store
        self._generation: str | None = None
        self._index: Index | None = None
        self._added = self._dropped = self._unsaved = 0

    def nearest(self, vector: Vector) -> Iterator[tuple[int, float]]:
        """Rows of `vectors` with their cosine, nearest first. It searches further when asked."""
        self.follow()
        count, given = FIRST_SEARCHED, set()
        while self._index is not None and count <= MAX_SEARCHED:
            found = self._index.search(vector, count)
            for key, distance in zip(found.keys.tolist(), found.distances.tolist(), strict=True):
                if key not in given:
                    given.add(key)
                    yield key, round(1 - distance, 4)
            if count >= len(self._index):
                return
            count *= 4

    def follow(self) -> None:
        store = self._store
        path = store.folder / f"{store.version[0]}.usearch"
        if self._generation != path.stem:
            self._generation, self._added, self._dropped = path.stem, 0, 0
            self._index = _load(path)
            if self._index is not None:
                self._added = int(np.max(np.asarray(self._index.keys), initial=0))
        rows = store.sql.execute("SELECT id, vector FROM vectors WHERE id > ?", [self._added])
        for some in chunked(rows, 10_000):
            keys, vectors = np.array([x for x, _ in some]), np.stack([unpack(x) for _, x in some])
            if self._index is None:
                size = vectors.shape[1]
                self._index = Index(ndim=size, metric="cos", dtype="f16")
            self._index.add(keys, vectors)
            self._added, self._unsaved = some[-1][0], self._unsaved + len(some)
        if self._index is None:
            return
        later = "SELECT id, vector FROM dropped_vectors WHERE id > ?"
        for number, key in store.all(later, self._dropped):
            self._dropped = number
            self._unsaved += cast(int, self._index.remove(key))
        if self._unsaved >= SAVE_AFTER:
            _save(self._index, path)
            self._unsaved = 0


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
