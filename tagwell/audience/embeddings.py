"""Gets the vectors of the pages that wait for one, from the model server or in this process."""

import asyncio
import logging
from collections.abc import Sequence
from typing import TYPE_CHECKING, Protocol

import numpy as np
from numpy.typing import NDArray

from tagwell.audience.store import ReadStore
from tagwell_models.interface import TextKind
from tagwell_models.predictors import predict_safely
from tagwell_models.results import Embedding, Result
from tagwell_models.serving.http_client import RemoteModels
from tagwell_models.settings import ModelSettings

if TYPE_CHECKING:
    from tagwell_models.embedder import Embedder

logger = logging.getLogger(__name__)
Vector = NDArray[np.float32]
PAGE_BATCH_SIZE = 32


class Embed(Protocol):
    def __call__(self, texts: Sequence[str], kind: TextKind) -> list[Vector | None]:
        """Return a unit vector for each text, or None for a text that makes the encoder fail."""


class RemoteEmbed:
    """Asks the model server. Make it on the event loop, and call it from another thread."""

    def __init__(self, models: RemoteModels, settings: ModelSettings) -> None:
        self._models = models
        self._space = settings.embedding_space
        self._loop = asyncio.get_running_loop()

    def __call__(self, texts: Sequence[str], kind: TextKind) -> list[Vector | None]:
        request = self._models.embed(self._space, texts, kind)
        return _vectors(asyncio.run_coroutine_threadsafe(request, self._loop).result())


class LocalEmbed:
    """Embeds in this process. The models are imported at the first call, which most never make."""

    def __init__(self, settings: ModelSettings) -> None:
        self._settings = settings
        self._embedder: Embedder | None = None

    def __call__(self, texts: Sequence[str], kind: TextKind) -> list[Vector | None]:
        from tagwell_models.embedder import Embedder, EmbeddingPredictor

        self._embedder = self._embedder or Embedder(self._settings)
        return _vectors(predict_safely(EmbeddingPredictor(self._embedder, kind), texts))


def embed_next_batch(store: ReadStore, embed: Embed) -> int:
    """Embed one batch of waiting pages, and return how many there were."""
    waiting = "SELECT id, digest, text FROM pages WHERE text IS NOT NULL LIMIT ?"
    pages = store.all(waiting, PAGE_BATCH_SIZE)
    if not pages:
        return 0
    vectors = embed([text for *_, text in pages], "pages")
    with store.transaction():
        for (page, digest, _), vector in zip(pages, vectors, strict=True):
            put_vector(store, page, digest, vector)
    return len(pages)


def put_vector(store: ReadStore, page: int, digest: str, vector: Vector | None) -> None:
    """Store a page's vector, unless the page has changed since its text had this digest."""
    unchanged = "SELECT 1 FROM pages WHERE id=? AND digest=? AND vector IS NULL"
    if not store.one(unchanged, page, digest):
        return
    row = None
    if vector is None:
        logger.warning("The encoder fails on a page, so similarity searches won't find it.")
    else:
        insert = "INSERT INTO vectors VALUES (NULL, ?) RETURNING id"
        row = store.one(insert, vector.astype(np.float16).tobytes())
    store.execute("UPDATE pages SET vector=?, text=NULL WHERE id=?", row, page)


def decode_vector(stored: bytes) -> Vector:
    return np.frombuffer(stored, np.float16).astype(np.float32)


def _vectors(results: Sequence[Result]) -> list[Vector | None]:
    return [decode_vector(x.vector) if isinstance(x, Embedding) else None for x in results]
