"""Runs a GPU server's large batches in other processes.

A GPU encodes a page in a small part of the time that Python spends on its sentences, names and
labels. More processes give that work more cores, and leave the server's own free for form values.
"""

import gc
import logging
import multiprocessing
import os
import threading
import time
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool

from cachetools import LRUCache
from threadpoolctl import threadpool_limits

from tagwell_core.processes import exit_with_parent
from tagwell_models.backends.device_placement import BLAS_THREADS, choose_placement, is_gpu_lost
from tagwell_models.interface import ModelRef
from tagwell_models.predictors import Predictor, load_predictor
from tagwell_models.registry import Manifest, Registry
from tagwell_models.results import Result
from tagwell_models.settings import ModelSettings

log = logging.getLogger(__name__)

MIN_POOLED_CHARACTERS = 16_000
"""A smaller batch is done sooner where it is, and never waits for a process to start."""
MAX_VERSIONS = 2
"""Around a promotion, or during its preview, requests alternate between two versions of a model."""
PAUSE_SECONDS = 60
"""How long a version avoids the pool after a failure, such as a GPU with no room for a copy."""


class ProcessPool:
    """Each process starts when it is first needed, and loads the versions that it is asked for."""

    def __init__(self, registry: Registry, settings: ModelSettings, processes: int) -> None:
        self._registry = registry
        self._settings = settings
        self._processes = processes
        self._lock = threading.Lock()
        self._executor: ProcessPoolExecutor | None = None

    def predict(self, manifest: Manifest, texts: Sequence[str]) -> list[Result]:
        with self._lock:
            if self._executor is None:
                # CUDA does not survive a fork.
                context = multiprocessing.get_context("spawn")
                self._executor = ProcessPoolExecutor(self._processes, context, _start_process)
            executor = self._executor
        try:
            work = executor.submit(_predict, self._registry, manifest, self._settings, texts)
            return work.result()
        except BrokenProcessPool:
            with self._lock:
                if self._executor is executor:
                    self._executor = None
            raise

    def close(self) -> None:
        if self._executor is not None:
            self._executor.shutdown(wait=False, cancel_futures=True)


class PooledPredictor:
    """The pool only adds speed: whatever fails there is run here, which decides who is to blame."""

    def __init__(self, local: Predictor, manifest: Manifest, pool: ProcessPool) -> None:
        self._local = local
        self._manifest = manifest
        self._pool = pool
        self._paused_until = 0.0

    def predict(self, texts: Sequence[str]) -> list[Result]:
        is_large = len(texts) > 1 and sum(map(len, texts)) >= MIN_POOLED_CHARACTERS
        if is_large and time.monotonic() >= self._paused_until:
            try:
                return self._pool.predict(self._manifest, texts)
            except Exception as error:
                self._paused_until = time.monotonic() + PAUSE_SECONDS
                name = type(error).__name__
                log.warning("A batch failed in another process (%s), so it runs here.", name)
        return self._local.predict(texts)


_loaded: defaultdict[str, LRUCache[ModelRef, Predictor]]
_loaded = defaultdict(lambda: LRUCache(MAX_VERSIONS))
"""In a process of the pool, the versions of each model that were last asked for."""


def _predict(
    registry: Registry, manifest: Manifest, settings: ModelSettings, texts: Sequence[str]
) -> list[Result]:
    try:
        versions = _loaded[manifest.name]
        if manifest.card not in versions:
            if len(versions) == MAX_VERSIONS:
                versions.popitem()
            gc.unfreeze()
            gc.collect()
            versions[manifest.card] = load_predictor(registry, manifest, settings)
            # The collector would otherwise walk all of PyTorch's objects every few pages.
            gc.freeze()
        return versions[manifest.card].predict(texts)
    except Exception:
        if is_gpu_lost(choose_placement(settings)):
            os._exit(1)
        raise


def _start_process() -> None:
    threadpool_limits(BLAS_THREADS, "blas")
    exit_with_parent()
