"""Unit vectors for texts, from a sentence encoder. A long text is read in windows."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from more_itertools import chunked
from tokenizers import Encoding

from tagwell_models.backends.onnx_session import Floats, open_network
from tagwell_models.export.base_models import Pooling
from tagwell_models.settings import ModelSettings

POOL: dict[Pooling, Callable[[Floats], Floats]] = {
    "mean": lambda rows: rows.mean(axis=0),
    "max": lambda rows: rows.max(axis=0),
    "cls": lambda rows: rows[0],
    "lasttoken": lambda rows: rows[-1],
}
CHARACTERS_PER_TOKEN = 16
"""Far more than any language has. It saves tokenizing what lies past the cap."""
PAGE_WINDOW = 128
"""Tokens: about a paragraph. In a longer window, a second subject drowns."""
TEXTS_AT_A_TIME = 16
"""Bounds the token vectors that are held before they are pooled."""


class Window(NamedTuple):
    vector: Floats
    tokens: list[int]
    token_vectors: Floats


class Encoder:
    def __init__(self, folder: Path, settings: ModelSettings) -> None:
        self.network = open_network(folder, settings)
        self._pool = POOL[self.network.spec.pooling or "mean"]
        self._max_tokens = settings.max_tokens

    def embed(self, texts: Sequence[str]) -> Floats:
        """A row for each text: the mean of its windows."""
        return np.stack([unit(windows.mean(axis=0)) for windows in self.windows(texts)])

    def windows(self, texts: Sequence[str], size: int | None = None) -> list[Floats]:
        """For each text, a row for each window of at most `size` tokens."""
        return [np.stack([w.vector for w in windows]) for windows in self.read(texts, size)]

    def read(self, texts: Sequence[str], size: int | None = None) -> Iterator[list[Window]]:
        """The windows of each text. Even an empty text has one."""
        for some in chunked(texts, TEXTS_AT_A_TIME):
            yield from self.read_tokens([self.tokenize(text).ids for text in some], size)

    def tokenize(self, text: str) -> Encoding:
        """As far as the text counts."""
        encoding = self.network.tokenize(text[: self._max_tokens * CHARACTERS_PER_TOKEN])
        encoding.truncate(self._max_tokens)
        return encoding

    def read_tokens(self, texts: Sequence[list[int]], size: int | None) -> list[list[Window]]:
        size = min(size or self.network.room, self.network.room)
        cut = [_cut(tokens, size) for tokens in texts]
        outputs = iter(self.network.run([tokens for windows in cut for tokens in windows]))
        return [[self._window(tokens, next(outputs)) for tokens in windows] for windows in cut]

    def _window(self, tokens: list[int], rows: Floats) -> Window:
        first = len(self.network.spec.prefix)
        return Window(unit(self._pool(rows)), tokens, rows[first : first + len(tokens)])


def _cut(tokens: list[int], size: int) -> list[list[int]]:
    """Even windows, because a last one of a few words would be noise with a full vote."""
    count = max(1, -(-len(tokens) // size))
    return [tokens[len(tokens) * i // count : len(tokens) * (i + 1) // count] for i in range(count)]


def whole(pages: Sequence[Floats]) -> Floats:
    """A row for each text, from the rows of its windows."""
    return unit(np.stack([windows.mean(axis=0) for windows in pages]))


def unit(vectors: Floats) -> Floats:
    scaled: Floats = vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)
    return scaled
