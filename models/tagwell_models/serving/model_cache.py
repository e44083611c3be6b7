"""The versions that are in memory: each model's live one, and a few that were asked for lately."""

import asyncio

from cachetools import LRUCache, TTLCache

from tagwell_models.predictors import ModelFault, Predictor, load_predictor
from tagwell_models.registry import Manifest, Registry
from tagwell_models.settings import ModelSettings

OLD_VERSIONS = 3
RETRY_SECONDS = 5


class ModelCache:
    def __init__(self, registry: Registry, settings: ModelSettings) -> None:
        self._registry = registry
        self._settings = settings
        self._live: dict[str, tuple[Manifest, Predictor]] = {}
        self._old: LRUCache[tuple[str, str], Predictor] = LRUCache(OLD_VERSIONS)
        self._loading: dict[tuple[str, str], asyncio.Task[Predictor]] = {}
        self._faults: TTLCache[tuple[str, str], str] = TTLCache(1024, RETRY_SECONDS)
        self._broken: set[tuple[str, str]] = set()

    def peek(self, manifest: Manifest) -> Predictor | None:
        live = self._live.get(manifest.name)
        return (
            live[1] if live and _key(live[0]) == _key(manifest) else self._old.get(_key(manifest))
        )

    def serves(self, manifest: Manifest) -> bool:
        """Whether this live version is loaded, or an earlier one is and this has not failed."""
        return manifest.name in self._live and _key(manifest) not in self._broken

    async def get(self, manifest: Manifest) -> Predictor:
        """Callers share one load, which goes on if they are cancelled."""
        key = _key(manifest)
        if (predictor := self.peek(manifest)) is not None:
            return predictor
        if fault := self._faults.get(key):
            raise ModelFault(fault)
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
        self._old.pop(_key(manifest), None)
        if self.peek(manifest) is not None:
            del self._live[manifest.name]

    async def _load(self, manifest: Manifest) -> Predictor:
        registry, key = self._registry, _key(manifest)
        try:
            predictor = await asyncio.to_thread(load_predictor, registry, manifest, self._settings)
        except ModelFault as fault:
            self._faults[key] = str(fault)
            self._broken.add(key)
            raise
        finally:
            del self._loading[key]
        self._broken.discard(key)
        if registry.pointer(manifest.name).history[-1:] == (manifest.version,):
            self.keep(manifest, predictor)
        else:
            self._old[key] = predictor
        return predictor


def _key(manifest: Manifest) -> tuple[str, str]:
    return manifest.card.model, manifest.identity
