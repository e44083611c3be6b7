"""Labels texts with a task's live model, for discovery and distillation."""

from collections.abc import Sequence
from functools import cached_property
from typing import cast

from tagwell.config.home import Home
from tagwell.services.bootstrap_models import ensure_model
from tagwell_models.predictors import Predictor, load_predictor
from tagwell_models.results import Prediction, Tag


class LiveModel:
    """A task's live model, which is loaded on first use."""

    def __init__(self, home: Home, name: str) -> None:
        self._home = home
        self._name = name
        self._taxonomy = home.taxonomy(name)

    def tags(self, texts: Sequence[str]) -> list[Tag]:
        predictions = cast(list[Prediction], self._predictor.predict(texts))
        return [prediction.tag for prediction in predictions]

    def labels(self, texts: Sequence[str]) -> list[tuple[str, ...]]:
        """Return the ids of each text's labels, or none where the model is not sure."""
        sure = (tag.labels if tag.decision == "accepted" else () for tag in self.tags(texts))
        return [self._taxonomy.current(label.id for label in labels) for labels in sure]

    @cached_property
    def _predictor(self) -> Predictor:
        ensure_model(self._home, self._name)
        registry = self._home.registry
        live = registry.manifest(self._name, registry.pointer(self._name).history[-1])
        return load_predictor(registry, live, self._home.settings.models)
