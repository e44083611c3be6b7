"""Gives a task a live version before it has any labels, made from its taxonomy alone."""

from pathlib import Path

import msgspec
from filelock import FileLock

from tagwell_core.cache import cached
from tagwell_core.hashing import digest
from tagwell_models.classifiers.zero_shot.label_vectors import write_vectors
from tagwell_models.encoders.loading import open_encoder
from tagwell_models.export.base_models import export_base, link_files, read_spec, source_key
from tagwell_models.model_config import ZeroShotConfig
from tagwell_models.registry import Manifest, Registry
from tagwell_models.settings import ModelSettings
from tagwell_models.tasks import Task
from tagwell_models.taxonomy.tree import Taxonomy

KIND = "day-one"
METHOD = 4
"""Raise it when zero-shot answers change, so that stored tags are inferred again."""


def ensure_task_model(
    registry: Registry, name: str, task: Task, taxonomy: Taxonomy, settings: ModelSettings
) -> Manifest:
    """Return the task's live version.

    A zero-shot version is built and promoted if none is live, or if the live one is a zero-shot
    version whose config has changed.
    """
    config = _config(task, taxonomy, settings)
    live = _usable_live_version(registry, name, config)
    if live:
        return live
    (registry.root / name).mkdir(parents=True, exist_ok=True)
    with FileLock(registry.root / name / ".day-one.lock"):
        live = _usable_live_version(registry, name, config)
        if live:
            return live
        manifest = _publish(registry, name, config, taxonomy, settings)
        # A trained version may have gone live during the build.
        live = _usable_live_version(registry, name, config)
        if live:
            return live
        registry.promote(name, manifest.version)
    return manifest


def _config(task: Task, taxonomy: Taxonomy, settings: ModelSettings) -> ZeroShotConfig:
    encoder = None if task.matcher == "country" else settings.encoder
    # The taxonomy's own version ignores the order of its labels, which phrases go by.
    order = (label.id for label in taxonomy if task.matcher == "phrases")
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
    )


def _usable_live_version(registry: Registry, name: str, config: ZeroShotConfig) -> Manifest | None:
    """Return the live version, unless it is a zero-shot one with another config."""
    live = registry.live(name)
    is_usable = live and (live.kind != KIND or live.config == config)
    return live if is_usable else None


def _publish(
    registry: Registry,
    name: str,
    config: ZeroShotConfig,
    taxonomy: Taxonomy,
    settings: ModelSettings,
) -> Manifest:
    exported = export_base(config.encoder, "encoder") if config.encoder else None
    with registry.draft() as draft:
        network_identity = ""
        if exported:
            link_files(exported, draft)
            network_identity = read_spec(exported).identity
            link_files(_label_vectors(exported, taxonomy, settings), draft)
        manifest = Manifest(
            name=name,
            kind=KIND,
            identity=digest(msgspec.json.encode(config), network_identity),
            taxonomy=taxonomy.version,
            config=config,
        )
        return registry.publish(draft, manifest, taxonomy)


def _label_vectors(exported: Path, taxonomy: Taxonomy, settings: ModelSettings) -> Path:
    """Return the cache folder with the labels' vectors, which are computed if missing."""
    # Labels are embedded whole, whatever the cap on a record's text. A CPU does it, so that a
    # version has the same files whichever machine builds it.
    settings = ModelSettings(device="cpu", threads=settings.threads)
    labels = msgspec.json.encode(taxonomy.labels)
    key = digest(METHOD, read_spec(exported).identity, labels)
    return cached(
        "labels", key, lambda into: write_vectors(into, taxonomy, open_encoder(exported, settings))
    )
