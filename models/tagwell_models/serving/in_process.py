"""Models that run in this process, for commands that need no services."""

import asyncio
from collections.abc import Sequence

from more_itertools import constrained_batches
from threadpoolctl import ThreadpoolController

from tagwell_core.errors import TagwellError
from tagwell_models.backends.device_placement import BLAS_THREADS, choose_placement
from tagwell_models.interface import ModelRef
from tagwell_models.predictors import predict_safely
from tagwell_models.registry import Registry
from tagwell_models.results import Result
from tagwell_models.serving.identity import served_card
from tagwell_models.serving.model_cache import ModelCache
from tagwell_models.settings import ModelSettings
from tagwell_models.taxonomy.tree import Taxonomy

BATCH_SIZE = 512
"""Short texts of one length share a forward pass, so a batch needs many."""
BATCH_CHARACTERS = 64_000
GPU_BATCH_CHARACTERS = 1_000_000
"""A thread can't be interrupted, so these bound how long Ctrl-C takes."""


class LocalModels:
    def __init__(self, registry: Registry, settings: ModelSettings) -> None:
        self._placement = choose_placement(settings)
        self._registry = registry
        self._models = ModelCache(registry, settings)
        self._running = asyncio.Lock()
        self._taxonomies: dict[ModelRef, Taxonomy] = {}
        self._libraries = ThreadpoolController()

    @property
    def on_gpu(self) -> bool:
        return self._placement.device == "cuda"

    async def live(self, name: str) -> ModelRef:
        manifest = self._registry.live(name)
        if manifest is None:
            known = ", ".join(self._registry.names()) or "none"
            raise TagwellError(f"There is no live model {name!r}. The models are: {known}.")
        return served_card(manifest, self._placement)

    async def taxonomy(self, card: ModelRef) -> Taxonomy:
        if card not in self._taxonomies:
            manifest = self._registry.manifest(card.name, card.version)
            self._taxonomies[card] = self._registry.taxonomy(manifest)
        return self._taxonomies[card]

    async def infer(self, card: ModelRef, texts: Sequence[str]) -> list[Result]:
        results: list[Result] = []
        manifest = self._registry.manifest(card.name, card.version)
        characters = GPU_BATCH_CHARACTERS if self.on_gpu else BATCH_CHARACTERS
        for batch in constrained_batches(texts, characters, BATCH_SIZE, strict=False):
            predictor = await self._models.get(manifest)
            async with self._running:
                with self._libraries.limit(limits=BLAS_THREADS, user_api="blas"):
                    results += await asyncio.to_thread(predict_safely, predictor, batch)
        return results
