"""Brings the registry in line with the home folder's tasks, taxonomies and catalogue."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from functools import partial
from multiprocessing import get_context

from more_itertools import unique_everseen

from tagwell.config.home import Home
from tagwell_core.processes import exit_with_parent
from tagwell_models.backends.device_placement import thread_count
from tagwell_models.classifiers.added_labels.versions import base_taxonomy
from tagwell_models.classifiers.zero_shot.build import ensure_task_model, usable_live_version
from tagwell_models.classifiers.zero_shot.examples import ExampleSet
from tagwell_models.entities.build import ensure_entity_model
from tagwell_models.entities.catalog import read_catalog
from tagwell_models.interface import COMPANY_NAMES, ENTITIES, ModelRef
from tagwell_models.registry import Manifest
from tagwell_models.serving.in_process import LocalModels
from tagwell_models.taxonomy.tree import Taxonomy

ENTITY_MODELS = (ENTITIES, COMPANY_NAMES)
MAX_BUILDS = 2
"""More at once would add to the peak of memory."""


def ensure_model(home: Home, name: str) -> None:
    """Build a zero-shot or entity model if none is live, or if what it is built from changed."""
    if name in ENTITY_MODELS:
        catalog = read_catalog(home.catalog_file)
        ensure_entity_model(home.registry, name, catalog, home.settings.models)
    elif _is_due(home, name):
        # In the middle of a promotion, the taxonomy file would look like an edit that undoes it.
        with home.registry.promotion_lock(name):
            ensure_zero_shot(home, name, home.taxonomy(name))


def ensure_zero_shot(home: Home, name: str, taxonomy: Taxonomy) -> Manifest:
    """Return the task's live version, after building a zero-shot one if that is due."""
    examples = _starter_examples(home, name, taxonomy)
    settings = home.settings.models
    return ensure_task_model(home.registry, name, home.task(name), taxonomy, settings, examples)


def ensure_models(home: Home, names: Sequence[str]) -> None:
    """Ensure several models. Tasks are built in other processes, which then free their memory."""
    due = [name for name in names if name not in ENTITY_MODELS and _is_due(home, name)]
    with _building(home, due):
        for name in names:
            if name in ENTITY_MODELS:
                ensure_model(home, name)


@contextmanager
def _building(home: Home, names: Sequence[str]) -> Iterator[None]:
    """Build these tasks' models in other processes, and wait for them at the end of the block."""
    if not names:
        yield
        return
    # Tasks that read the same field share embeddings, so the second would wait for the first.
    firsts = list(unique_everseen(names, key=lambda name: home.task(name).template))
    ordered = [*firsts, *(name for name in names if name not in firsts)]
    workers = min(MAX_BUILDS, thread_count(home.settings.models))
    with ProcessPoolExecutor(workers, get_context("spawn"), exit_with_parent) as pool:
        builds = pool.map(partial(ensure_model, home), ordered)
        yield
        list(builds)


def _is_due(home: Home, name: str) -> bool:
    taxonomy = home.taxonomy(name)
    examples = _starter_examples(home, name, taxonomy)
    settings = home.settings.models
    live = usable_live_version(home.registry, name, home.task(name), taxonomy, settings, examples)
    return live is None


def _starter_examples(home: Home, name: str, taxonomy: Taxonomy) -> ExampleSet:
    return home.starter_examples(base_taxonomy(home.registry, name, taxonomy))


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
