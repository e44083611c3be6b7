"""Runs each sequence alone, as a CPU does.

Dynamic int8 scales activations over a whole batch, so batched texts would change each other's
results. The cores are kept busy with one sequence each instead.
"""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
from cachetools import LRUCache, cached

from tagwell_models.arrays import Floats, Ints, split
from tagwell_models.backends.interface import Backend
from tagwell_models.backends.sequences import TokenSequences

CACHE_BYTES = 32 * 2**20


class UnbatchedRunner:
    batches = False

    def __init__(self, backend: Backend, threads: int, *, cache_outputs: bool) -> None:
        """With `cache_outputs`, all models that read one text share one run of it."""
        self.ops = backend.ops
        self._forward: Callable[[Ints], Floats] = partial(_forward, backend)
        self._pool = ThreadPoolExecutor(threads, thread_name_prefix="network")
        if cache_outputs:
            recent = LRUCache[object, Floats](CACHE_BYTES, lambda output: output.nbytes)
            remember = cached(recent, np.ndarray.tobytes, condition=threading.Condition())
            self._forward = remember(self._forward)

    def run(self, sequences: TokenSequences) -> Floats:
        if len(sequences) == 1:
            return self._forward(sequences.ids)
        each = split(sequences.ids, sequences.lengths)
        return np.concatenate(list(self._pool.map(self._forward, each)))


def _forward(backend: Backend, ids: Ints) -> Floats:
    # It is copied, since the original keeps a block of the session's arena.
    output: Floats = backend.forward(ids[None], np.ones((1, len(ids)), bool))[0].copy()
    output.flags.writeable = False
    return output
