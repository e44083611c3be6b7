"""Brings the registry in line with the home folder's tasks, taxonomies and catalogue."""

from tagwell.config.home import Home
from tagwell_models.classifiers.zero_shot.build import ensure_task_model
from tagwell_models.entities.build import ensure_entity_model
from tagwell_models.entities.catalog import read_catalog
from tagwell_models.interface import COMPANY_NAMES, ENTITIES, ModelRef
from tagwell_models.serving.in_process import LocalModels

ENTITY_MODELS = (ENTITIES, COMPANY_NAMES)


def ensure_model(home: Home, name: str) -> None:
    """Build a zero-shot or entity model if none is live, or if what it is built from changed."""
    settings = home.settings.models
    if name in ENTITY_MODELS:
        ensure_entity_model(home.registry, name, read_catalog(home.catalog_file), settings)
    else:
        ensure_task_model(home.registry, name, home.task(name), home.taxonomy(name), settings)


class OnDemandModels(LocalModels):
    """Builds a model when it is first asked for, so a command pays only for those it uses."""

    def __init__(self, home: Home) -> None:
        super().__init__(home.registry, home.settings.models)
        self._home = home
        self._built: dict[str, ModelRef] = {}

    async def live(self, name: str) -> ModelRef:
        if name not in self._built:
            ensure_model(self._home, name)
            self._built[name] = await super().live(name)
        return self._built[name]
