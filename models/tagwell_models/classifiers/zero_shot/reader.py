"""Reads texts with one encoder: their embeddings, and their similarity to each label."""

import threading
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from cachetools import LRUCache

from tagwell_models.arrays import Floats, Ints, l2_normalize, split, starts_of
from tagwell_models.backends.sequences import TokenSequences
from tagwell_models.classifiers.zero_shot.features import FeatureExtractor
from tagwell_models.encoders.text_encoder import PAGE_WINDOW, Role, TextEncoder

CACHE_BYTES = 32 * 2**20


class Reading(NamedTuple):
    embeddings: Floats
    token_counts: Ints
    similarities: Floats
    """Each text's to each label. It has no columns if the reader has no labels to compare with."""


class Reader:
    """Remembers the latest passages, so an edit or a site's boilerplate is not encoded again."""

    def __init__(
        self, encoder: TextEncoder, extractor: FeatureExtractor | None, *, cache: bool = True
    ) -> None:
        self.encoder = encoder
        self._extractor = extractor
        self._cache = cache
        self._recent = LRUCache[tuple[bool, bytes], Floats](CACHE_BYTES, lambda row: row.nbytes)
        self._lock = threading.Lock()

    def read(self, texts: Sequence[str], *, pages: bool) -> Reading:
        """Read pages, which may have several labels each, or else single values."""
        return self.read_chunks(self.tokenize(texts), pages=pages)

    def read_chunks(self, chunks: Iterable[TokenSequences], *, pages: bool) -> Reading:
        """Read texts as `tokenize` gave them."""
        readings = [self.read_tokens(tokens, pages=pages) for tokens in chunks]
        return Reading(*map(np.concatenate, zip(*readings, strict=True)))

    def tokenize(self, texts: Sequence[str]) -> Iterator[TokenSequences]:
        """Tokenize in lower case, since an encoder that tells cases apart misreads capitals."""
        return self.encoder.tokenize_chunks(list(map(lower_case, texts)))

    def passages(self, texts: TokenSequences, *, pages: bool) -> tuple[TokenSequences, Ints]:
        """Cut texts into the passages that are encoded, and count each one's."""
        longest = self.encoder.max_window(role_of(pages=pages))
        return texts.passages(min(longest, PAGE_WINDOW) if pages else longest)

    def read_tokens(self, texts: TokenSequences, *, pages: bool) -> Reading:
        passages, counts = self.passages(texts, pages=pages)
        if self._cache and (pages or len(passages) > len(texts)):
            rows = self._cached_rows(passages, pages)
        else:
            rows = self._rows(passages, pages)
        weights = np.maximum(1, passages.lengths).astype(np.float32)
        firsts = starts_of(counts)
        # The first passage has the title, and says most about a page.
        weights[firsts] *= 2
        totals = np.stack([part.sum(axis=0) for part in split(rows * weights[:, None], counts)])
        means = totals / np.add.reduceat(weights, firsts)[:, None]
        size = means.shape[1] - (self._extractor.n_labels if self._extractor else 0)
        return Reading(l2_normalize(means[:, :size]), texts.lengths, means[:, size:])

    def _cached_rows(self, passages: TokenSequences, pages: bool) -> Floats:
        each = split(passages.ids, passages.lengths)
        keys = [(pages, ids.astype(np.int32).tobytes()) for ids in each]
        with self._lock:
            rows = {key: self._recent[key] for key in keys if key in self._recent}
        missing = {key: ids for key, ids in zip(keys, each, strict=True) if key not in rows}
        if missing:
            lengths = np.fromiter(map(len, missing.values()), np.int64)
            sequences = TokenSequences(np.concatenate(list(missing.values())), lengths)
            new = dict(zip(missing, map(np.copy, self._rows(sequences, pages)), strict=True))
            rows.update(new)
            with self._lock:
                self._recent.update(new)
        return np.stack([rows[key] for key in keys])

    def _rows(self, passages: TokenSequences, pages: bool) -> Floats:
        """Return each passage's unit vector, followed by its similarities."""
        encoded = self.encoder.encode_tokens(
            passages, role_of(pages=pages), token_vectors=self._extractor is not None
        )
        vectors = self.encoder.ops.to_host(encoded.vectors)
        if self._extractor is None:
            return vectors
        similarities = self._extractor.similarities(encoded, pages=pages)
        return np.hstack([vectors, similarities], dtype=np.float32)


def lower_case(text: str) -> str:
    return text.replace("İ", "i").lower()


def role_of(*, pages: bool) -> Role:
    return "document" if pages else "query"
