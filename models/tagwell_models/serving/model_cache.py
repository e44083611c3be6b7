"""The versions that are in memory: each model's live one, and a few that were asked for lately."""

import asyncio
import gc
from collections import defaultdict

from cachetools import LRUCache, TTLCache

from tagwell_models.predictors import ModelFault, Predictor, load_predictor
from tagwell_models.registry import Manifest, Registry
from tagwell_models.serving.process_pool import PooledPredictor, ProcessPool
from tagwell_models.settings import ModelSettings

MAX_OLD_VERSIONS = 3
RETRY_SECONDS = 5
LARGE_VERSION_BYTES = 4 * 2**30
"""A model has only one version of this size in memory, since two may not fit on a GPU."""
MAX_POOLED_VERSION_BYTES = 2**30
"""Each process of a pool has its own copy of a version on the GPU."""

_Key = tuple[str, str]


class ModelCache:
    def __init__(
        self, registry: Registry, settings: ModelSettings, pool: ProcessPool | None = None
    ) -> None:
        self._pool = pool
        self._registry = registry
        self._settings = settings
        self._live: dict[str, tuple[Manifest, Predictor]] = {}
        self._old: LRUCache[_Key, Predictor] = LRUCache(MAX_OLD_VERSIONS)
        self._large: dict[str, Manifest] = {}
        self._loading: dict[_Key, asyncio.Task[Predictor]] = {}
        self._load_locks: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._faults: TTLCache[_Key, str] = TTLCache(1024, RETRY_SECONDS)
        self._broken: set[_Key] = set()

    def serves(self, manifest: Manifest) -> bool:
        """Return whether this version is loaded, or an earlier one is and this has not failed."""
        return manifest.name in self._live and _key(manifest) not in self._broken

    async def get(self, manifest: Manifest) -> Predictor:
        """Return a version's predictor. Callers share one load, which outlives their cancelling."""
        key = _key(manifest)
        if self._is_live(manifest):
            return self._live[manifest.name][1]
        if key in self._old:
            return self._old[key]
        if key in self._faults:
            raise ModelFault(self._faults[key])
        if key not in self._loading:
            self._loading[key] = asyncio.create_task(self._load(manifest))
        return await asyncio.shield(self._loading[key])

    def keep(self, manifest: Manifest, predictor: Predictor) -> None:
        """Hold this as its model's live version, in place of the one before."""
        self._old.pop(_key(manifest), None)
        before = self._live.get(manifest.name)
        self._live[manifest.name] = manifest, predictor
        if before and _key(before[0]) != _key(manifest):
            self._old[_key(before[0])] = before[1]

    def discard(self, manifest: Manifest, fault: ModelFault) -> None:
        """Forget a version that broke, so that it is loaded afresh after a pause."""
        self._faults[_key(manifest)] = str(fault)
        self._unload(manifest)

    def _is_live(self, manifest: Manifest) -> bool:
        live = self._live.get(manifest.name)
        return live is not None and _key(live[0]) == _key(manifest)

    def _unload(self, manifest: Manifest) -> None:
        self._old.pop(_key(manifest), None)
        if self._is_live(manifest):
            del self._live[manifest.name]

    async def _load(self, manifest: Manifest) -> Predictor:
        key = _key(manifest)
        try:
            size = await asyncio.to_thread(self._size_on_disk, manifest)
            async with self._load_locks[manifest.name]:
                self._make_room(manifest, size)
                predictor = await asyncio.to_thread(
                    load_predictor, self._registry, manifest, self._settings
                )
        except ModelFault as fault:
            self._faults[key] = str(fault)
            self._broken.add(key)
            raise
        finally:
            del self._loading[key]
        self._broken.discard(key)
        if self._pool and size <= MAX_POOLED_VERSION_BYTES:
            predictor = PooledPredictor(predictor, manifest, self._pool)
        if self._registry.pointer(manifest.name).history[-1:] == (manifest.version,):
            self.keep(manifest, predictor)
        else:
            self._old[key] = predictor
        return predictor

    def _make_room(self, manifest: Manifest, size: int) -> None:
        """Unload the model's large version, if it has one, before another version loads."""
        large = self._large.pop(manifest.name, None)
        if large is not None:
            self._unload(large)
            # PyTorch modules hold reference cycles.
            gc.collect()
        if size > LARGE_VERSION_BYTES:
            self._large[manifest.name] = manifest

    def _size_on_disk(self, manifest: Manifest) -> int:
        folder = self._registry.folder(manifest)
        paths = (folder / name for name in manifest.checksums)
        return sum(path.stat().st_size for path in paths if path.is_file())


def _key(manifest: Manifest) -> _Key:
    return manifest.card.model, manifest.identity
