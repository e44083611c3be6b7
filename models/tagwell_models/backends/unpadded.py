"""Runs sequences with no padding, as a CPU does, so that no text changes another's result.

Only sequences of one length share a forward pass, and only in a graph whose arithmetic for one
token ignores the others. Each core runs a pass of its own.
"""

import threading
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
from cachetools import LRUCache
from more_itertools import chunked, map_reduce

from tagwell_models.arrays import Floats, Ints, split
from tagwell_models.backends.interface import Backend
from tagwell_models.backends.sequences import TokenSequences

CACHED_TOKENS = 20_000
MAX_BATCH_TOKENS = 192
"""Enough to pay for reading the weights, and few enough to stay in the processor's cache."""


class _Output(NamedTuple):
    """Where a sequence's output is, or will be once its batch has run."""

    batch: Future[Floats]
    row: int
    tokens: int


class UnpaddedRunner:
    batches = False

    def __init__(
        self, backend: Backend, threads: int, *, share_passes: bool, cache_outputs: bool
    ) -> None:
        """With `cache_outputs`, all models that read one text share one run of it."""
        self.ops = backend.ops
        self._backend = backend
        self._batch_tokens = MAX_BATCH_TOKENS if share_passes else 0
        self._cache_outputs = cache_outputs
        self._pool = ThreadPoolExecutor(threads, thread_name_prefix="network")
        self._recent = LRUCache[bytes, _Output](CACHED_TOKENS, lambda output: output.tokens)
        self._lock = threading.Lock()

    def run(self, sequences: TokenSequences) -> Floats:
        each = split(sequences.ids, sequences.lengths)
        outputs, batches = self._plan(each)
        if len(batches) == 1:
            # A form value does not queue behind the windows of pages.
            self._forward(*batches[0])
        else:
            for batch in batches:
                self._pool.submit(self._forward, *batch)
        found = (outputs[ids.tobytes()] for ids in each)
        return np.concatenate([output.batch.result()[output.row] for output in found])

    def _plan(
        self, each: list[Ints]
    ) -> tuple[dict[bytes, _Output], list[tuple[Ints, Future[Floats]]]]:
        """Return the output of each sequence, and the batches that nobody is running yet."""
        distinct = {ids.tobytes(): ids for ids in each}
        batches = []
        with self._lock:
            outputs = {key: self._recent[key] for key in distinct if key in self._recent}
            missing = [ids for key, ids in distinct.items() if key not in outputs]
            for length, same_length in map_reduce(missing, len).items():
                for group in chunked(same_length, max(1, self._batch_tokens // length)):
                    future = Future[Floats]()
                    batches.append((np.stack(group), future))
                    new = {
                        ids.tobytes(): _Output(future, row, length) for row, ids in enumerate(group)
                    }
                    outputs.update(new)
                    self._recent.update(new if self._cache_outputs else {})
        return outputs, batches

    def _forward(self, input_ids: Ints, result: Future[Floats]) -> None:
        try:
            output = self._backend.forward(input_ids, np.ones(input_ids.shape, bool))
            # It is copied, since the original keeps a block of the session's arena.
            result.set_result(output.copy())
        except BaseException as error:
            with self._lock:
                self._recent.clear()
            result.set_exception(error)
