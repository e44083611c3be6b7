"""The embeddings of the pages that this process tagged last, which the console asks for next."""

import threading
from collections.abc import Sequence

import numpy as np
from cachetools import LRUCache

from tagwell_core.hashing import digest
from tagwell_models.arrays import Floats
from tagwell_models.export.spec import NetworkSpec

MAX_PAGES = 4096

_embeddings: LRUCache[str, Floats] = LRUCache(MAX_PAGES)
_lock = threading.Lock()


def remember(encoder: NetworkSpec, texts: Sequence[str], embeddings: Floats) -> None:
    """Keep each page's embedding, which is in this encoder's space."""
    keys = [_key(encoder, text) for text in texts]
    with _lock:
        _embeddings.update(zip(keys, map(np.copy, embeddings), strict=True))


def recall(encoder: NetworkSpec, text: str) -> Floats | None:
    """Return a page's embedding in this encoder's space, if it is still kept."""
    key = _key(encoder, text)
    with _lock:
        return _embeddings.get(key)


def _key(encoder: NetworkSpec, text: str) -> str:
    return digest(encoder.identity, text.encode(errors="replace"))
