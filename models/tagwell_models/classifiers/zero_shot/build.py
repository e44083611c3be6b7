"""Gives a task a live version before it has any labels, made from its taxonomy alone."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import msgspec

from tagwell_core.hashing import digest
from tagwell_models.classifiers.added_labels.versions import (
    base_taxonomy,
    carry_over,
    publish_with_heads,
)
from tagwell_models.classifiers.zero_shot.examples import NO_EXAMPLES, ExampleSet
from tagwell_models.classifiers.zero_shot.knowledge import add_knowledge
from tagwell_models.classifiers.zero_shot.routing import View, second_encoder, view_folder
from tagwell_models.export.base_models import export_base, link_network, read_spec, source_key
from tagwell_models.languages import ENGLISH, is_mostly_foreign
from tagwell_models.model_config import ZeroShotConfig
from tagwell_models.registry import Manifest, Registry
from tagwell_models.settings import ModelSettings
from tagwell_models.tasks import Task
from tagwell_models.taxonomy.tree import Taxonomy

KIND = "day-one"
METHOD = 5
"""Raise it when zero-shot answers change, so that stored tags are inferred again."""


def ensure_task_model(
    registry: Registry,
    name: str,
    task: Task,
    taxonomy: Taxonomy,
    settings: ModelSettings,
    examples: ExampleSet = NO_EXAMPLES,
) -> Manifest:
    """Return the task's live version.

    A zero-shot version is built and promoted if none is live, or if the live one is a zero-shot
    version whose config has changed.
    """
    usable = partial(usable_live_version, registry, name, task, taxonomy, settings, examples)
    live = usable()
    if live:
        return live
    with registry.build_lock(name):
        live = usable()
        if live:
            return live
        manifest = publish_task_model(registry, name, task, taxonomy, settings, examples)
        # A trained version may have gone live during the build.
        live = usable()
        if live:
            return live
        registry.promote(name, manifest.version)
    return manifest


def usable_live_version(
    registry: Registry,
    name: str,
    task: Task,
    taxonomy: Taxonomy,
    settings: ModelSettings,
    examples: ExampleSet,
) -> Manifest | None:
    """Return the live version, unless it is a zero-shot one with another config or taxonomy."""
    live = registry.live(name)
    if live is None or live.kind != KIND:
        return live
    config = _config(task, base_taxonomy(registry, name, taxonomy), settings, examples)
    return live if _is_built_with(live, config) and live.taxonomy == taxonomy.version else None


def _config(
    task: Task, taxonomy: Taxonomy, settings: ModelSettings, examples: ExampleSet
) -> ZeroShotConfig:
    encoder, multilingual = _encoders(task, taxonomy, settings)
    # The taxonomy's own version ignores the order of its labels, which phrases go by.
    order = (label.id for label in taxonomy if task.matcher == "phrases")
    starter = examples.background
    reads_pages = task.multi_label and (task.stream == "pages" or "text" in task.fields)
    needs_background = reads_pages and not examples.covers(taxonomy)
    needs_ensemble = multilingual and not reads_pages and not examples.covered
    ensemble = settings.ensemble if needs_ensemble else None
    return ZeroShotConfig(
        method=METHOD,
        taxonomy=digest(taxonomy.version, *order),
        matcher=task.matcher,
        template=task.template,
        multi_label=task.multi_label,
        precision=float(task.precision),
        encoder=encoder,
        encoder_key=source_key(encoder) if encoder else None,
        max_tokens=settings.max_tokens if encoder else 0,
        multilingual=multilingual,
        multilingual_key=source_key(multilingual) if multilingual else None,
        ensemble=ensemble,
        ensemble_key=source_key(ensemble) if ensemble else None,
        examples=examples.digest if encoder else None,
        added_aliases=examples.added_aliases,
        one_encoder_for_english=examples.one_encoder_for_english,
        background=starter.digest if starter and encoder and needs_background else None,
    )


def _encoders(
    task: Task, taxonomy: Taxonomy, settings: ModelSettings
) -> tuple[str | None, str | None]:
    """Return the primary encoder, and the one for the languages that it does not read."""
    if task.matcher == "country":
        return None, None
    second = second_encoder(settings)
    if second and is_mostly_foreign([f"{x.name} {x.description}" for x in taxonomy], ENGLISH):
        return second, None
    return settings.encoder, second


def _is_built_with(version: Manifest, config: ZeroShotConfig) -> bool:
    """Say whether a version has this config, apart from what `tagwell adapt` has added."""
    return msgspec.structs.replace(version.config_as(ZeroShotConfig), adapted=None) == config


def publish_task_model(
    registry: Registry,
    name: str,
    task: Task,
    taxonomy: Taxonomy,
    settings: ModelSettings,
    examples: ExampleSet,
) -> Manifest:
    """Build and publish a zero-shot version, with the labels that were added to the live one."""
    base = base_taxonomy(registry, name, taxonomy)
    config = _config(task, base, settings, examples)
    live = registry.live(name)
    if live and live.kind == KIND and _is_built_with(live, config):
        # Only added labels have changed, so the model under them stays as it is.
        return publish_with_heads(registry, live, taxonomy, heads=(), exports={})
    named: dict[View, str | None] = {
        "primary": config.encoder,
        "multilingual": config.multilingual,
        "ensemble": config.ensemble,
    }
    sources = {view: source for view, source in named.items() if source}
    with ThreadPoolExecutor() as pool:
        folders = pool.map(lambda source: export_base(source, "encoder"), sources.values())
        exports = dict(zip(sources, folders, strict=True))
    with registry.draft() as draft:
        for view, exported in exports.items():
            link_network(exported, view_folder(draft, view), registry.root)
        if exports:
            add_knowledge(draft, exports, config, base, examples, settings)
        networks = (read_spec(exported).identity for exported in exports.values())
        manifest = Manifest(
            name=name,
            kind=KIND,
            identity=digest(msgspec.json.encode(config), *networks),
            taxonomy=base.version,
            config=config,
        )
        return registry.publish(draft, carry_over(registry, draft, manifest, taxonomy), base)
