"""Turns texts into unit vectors with a sentence encoder. A long text is read in windows."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
from safetensors.numpy import load_file
from tokenizers import Encoding

from tagwell_models.arrays import DeviceArray, Floats, Ints, l2_normalize, ranges, split, starts_of
from tagwell_models.backends.network import Network, NetworkOutput
from tagwell_models.backends.sequences import TokenSequences
from tagwell_models.export.spec import DENSE, CosineScale

Role = Literal["query", "document"]
"""Some encoders were trained with another prompt for what is sought than for what is searched."""

MAX_CHARACTERS_PER_TOKEN = 16
"""Far more than any language has. It saves tokenizing what lies past the cap."""
PAGE_WINDOW = 128
"""In tokens, about a paragraph. In a longer window, a second subject drowns."""
CHUNK_CHARACTERS = 32_000
BATCHED_CHUNK_CHARACTERS = 600_000
"""These bound the token vectors that are held before they are pooled."""
CHARACTERS_PER_TEXT = 32
"""What a text costs besides its own characters."""


class Encoded(NamedTuple):
    """Some texts, encoded. The arrays of vectors are on the backend's device."""

    windows: TokenSequences
    window_counts: Ints
    """How many windows each text has. Even an empty text has one."""
    vectors: DeviceArray
    """A unit vector for each window."""
    token_vectors: DeviceArray
    """A vector for each of `windows.ids`, or None if they were not asked for."""


class TextEncoder:
    def __init__(self, folder: Path, network: Network, max_tokens: int) -> None:
        self.network = network
        self.spec = network.spec
        self.ops = network.ops
        self._max_tokens = max_tokens
        stored = load_file(folder / DENSE) if self.spec.dense else {}
        self._dense = {name: self.ops.to_device(array) for name, array in stored.items()}

    def embed(self, texts: Sequence[str], role: Role = "document") -> Floats:
        """Return a unit vector for each text: the mean of its windows."""
        chunks = list(map(self.text_vectors, self.encode(texts, role)))
        return self.ops.to_host(self.ops.xp.concatenate(chunks))

    def embed_windows(self, texts: Sequence[str], window: int | None = None) -> list[Floats]:
        """Return, for each text, a unit vector for each window of at most `window` tokens."""
        return [
            vectors
            for chunk in self.encode(texts, window=window)
            for vectors in split(self.ops.to_host(chunk.vectors), chunk.window_counts)
        ]

    def encode(
        self,
        texts: Sequence[str],
        role: Role = "document",
        *,
        window: int | None = None,
        token_vectors: bool = False,
    ) -> Iterator[Encoded]:
        """Encode the texts in order, a chunk at a time."""
        for tokens in self.tokenize_chunks(texts):
            yield self.encode_tokens(tokens, role, window=window, token_vectors=token_vectors)

    def tokenize_chunks(self, texts: Sequence[str]) -> Iterator[TokenSequences]:
        """Tokenize the texts in order, in chunks that are small enough to encode at once."""
        return self._tokenize_ahead(self._chunks(texts))

    def max_window(self, role: Role) -> int:
        """Return how many tokens of text fit beside the special tokens and the prompt."""
        return self.network.max_content_tokens - len(self._prompt(role))

    def tokenize(self, text: str) -> Encoding:
        """Tokenize one text as far as it counts, with offsets."""
        encoding = self.network.tokenize(text[: self._max_tokens * MAX_CHARACTERS_PER_TOKEN])
        encoding.truncate(self._max_tokens)
        return encoding

    def encode_tokens(
        self,
        texts: TokenSequences,
        role: Role = "document",
        *,
        window: int | None = None,
        token_vectors: bool = False,
    ) -> Encoded:
        prompt = self._prompt(role)
        longest = self.max_window(role)
        windows, counts = texts.windows(min(window or longest, longest))
        output = self.network.run(windows, prompt)
        vectors = l2_normalize(self._project(self._pool(output, bool(prompt))))
        if not token_vectors:
            return Encoded(windows, counts, vectors, None)
        content = self._take(output, ranges(output.content_starts, windows.lengths))
        return Encoded(windows, counts, vectors, self._project(content))

    def text_vectors(self, encoded: Encoded) -> DeviceArray:
        """Return a unit vector for each text, on the device."""
        return l2_normalize(self.ops.segment_mean(encoded.vectors, encoded.window_counts))

    def rescale(self, cosines: DeviceArray) -> DeviceArray:
        """Bring this encoder's cosines to the scale on which thresholds are stated."""
        own = self.spec.cosines
        usual = CosineScale()
        factor = (usual.related - usual.unrelated) / (own.related - own.unrelated)
        return cosines * factor + (usual.unrelated - own.unrelated * factor)

    def _prompt(self, role: Role) -> tuple[int, ...]:
        return self.spec.query_prompt if role == "query" else self.spec.document_prompt

    def _chunks(self, texts: Sequence[str]) -> list[list[str]]:
        limit = self._max_tokens * MAX_CHARACTERS_PER_TOKEN
        heads = [text[:limit] for text in texts]
        costs = np.fromiter(map(len, heads), np.int64, len(heads)) + CHARACTERS_PER_TEXT
        budget = BATCHED_CHUNK_CHARACTERS if self.network.batches else CHUNK_CHARACTERS
        _, firsts, sizes = np.unique(
            starts_of(costs) // budget, return_index=True, return_counts=True
        )
        return [heads[first : first + size] for first, size in zip(firsts, sizes, strict=True)]

    def _tokenize_ahead(self, chunks: list[list[str]]) -> Iterator[TokenSequences]:
        """Tokenize each chunk in another thread, while the one before it is encoded."""
        if len(chunks) <= 1 or not self.network.batches:
            yield from map(self._tokenize_chunk, chunks)
            return
        with ThreadPoolExecutor(1, thread_name_prefix="tokenizer") as pool:
            upcoming = pool.submit(self._tokenize_chunk, chunks[0])
            for chunk in chunks[1:]:
                current = upcoming
                upcoming = pool.submit(self._tokenize_chunk, chunk)
                yield current.result()
            yield upcoming.result()

    def _tokenize_chunk(self, texts: list[str]) -> TokenSequences:
        encodings = self.network.tokenizer.encode_batch_fast(texts, add_special_tokens=False)
        return TokenSequences.of([encoding.ids[: self._max_tokens] for encoding in encodings])

    def _pool(self, output: NetworkOutput, has_prompt: bool) -> DeviceArray:
        starts = starts_of(output.lengths)
        ends = starts + output.lengths
        if self.spec.pooling == "cls":
            return self._take(output, starts)
        if self.spec.pooling == "lasttoken":
            return self._take(output, ends - 1)
        reduce = self.ops.segment_max if self.spec.pooling == "max" else self.ops.segment_mean
        if self.spec.pools_prompt or not has_prompt:
            return reduce(output.rows, output.lengths)
        starts = np.minimum(output.content_starts, ends - 1)
        return reduce(self._take(output, ranges(starts, ends - starts)), ends - starts)

    def _take(self, output: NetworkOutput, indexes: Ints) -> DeviceArray:
        return self.ops.float32(output.rows[self.ops.to_device(indexes)])

    def _project(self, vectors: DeviceArray) -> DeviceArray:
        """Apply the dense layers. Token vectors get them too, to be in the embeddings' space."""
        for number, activation in enumerate(self.spec.dense):
            vectors = self.ops.similarities(vectors, self._dense[f"{number}.weight"])
            vectors = vectors + self._dense[f"{number}.bias"]
            if activation == "tanh":
                vectors = self.ops.xp.tanh(vectors)
        return vectors


def mean_pool(texts: Sequence[Floats]) -> Floats:
    """Return a unit vector for each text, from the vectors of its windows."""
    return l2_normalize(np.stack([windows.mean(axis=0) for windows in texts]))
