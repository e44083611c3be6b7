"""Publishes a version with added labels, and carries them over to the versions that follow."""

import shutil
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

import msgspec

from tagwell_core.hashing import digest
from tagwell_models.classifiers.added_labels.heads import HEADS, HeadsFile, LabelHead, read_heads
from tagwell_models.export.base_models import link_files
from tagwell_models.registry import (
    ADDED_LABELS,
    MANIFEST,
    TAXONOMY,
    Manifest,
    Registry,
    read_version_taxonomy,
)
from tagwell_models.taxonomy.tree import Taxonomy


def base_taxonomy(
    registry: Registry,
    name: str,
    taxonomy: Taxonomy,
    *,
    adding: Collection[str] = (),
    taught: Collection[str] = (),
) -> Taxonomy:
    """Return the taxonomy to build the task's base model for: without the added labels.

    The base model's scores for the other labels then stay as they were. An added label is kept if
    the base model is to be `taught` it, if another label has been put under it or merged into it,
    or if no other label is in use. `adding` has the labels that are about to be added.
    """
    hidden = set(adding)
    live = registry.live(name)
    if live and (registry.folder(live) / ADDED_LABELS).is_dir():
        known = read_version_taxonomy(registry.folder(live))
        hidden |= {label.id for label in registry.taxonomy(live).labels if label.id not in known}
    hidden -= set(taught)
    if all(label.id in hidden for label in taxonomy):
        return taxonomy
    while True:
        kept = [label for label in taxonomy.labels if label.id not in hidden]
        needed = hidden & {other for label in kept for other in (label.parent, label.successor)}
        if not needed:
            return Taxonomy(kept)
        hidden -= needed


def carry_over(
    registry: Registry,
    draft: Path,
    manifest: Manifest,
    taxonomy: Taxonomy,
    learnt: Collection[str] = (),
) -> Manifest:
    """Give a draft the live version's added labels, and return its manifest with them.

    `taxonomy` is what the new version is to answer in. A head is dropped if its label is not in it,
    or is among those that the new base model has `learnt` from enough examples.
    """
    heads, encoders = _live_heads(registry, manifest.name)
    kept = [head for head in heads if head.label in taxonomy and head.label not in learnt]
    if not kept and manifest.taxonomy == taxonomy.version:
        return manifest
    return _write(draft, manifest, taxonomy, kept, encoders)


def publish_with_heads(
    registry: Registry,
    base: Manifest,
    taxonomy: Taxonomy,
    heads: Sequence[LabelHead],
    exports: Mapping[str, Path],
) -> Manifest:
    """Publish a copy of `base` with the live version's heads and these.

    `exports` has the folder of each encoder that the new heads read, by its identity.
    """
    earlier, encoders = _live_heads(registry, base.name)
    generation = max((head.generation + 1 for head in earlier), default=0)
    added = [msgspec.structs.replace(head, generation=generation) for head in heads]
    by_label = {head.label: head for head in (*earlier, *added) if head.label in taxonomy}
    encoders |= exports
    with registry.draft() as draft:
        link_files(registry.folder(base), draft)
        (draft / MANIFEST).unlink()
        shutil.rmtree(draft / ADDED_LABELS, ignore_errors=True)
        manifest = _write(draft, base, taxonomy, list(by_label.values()), encoders)
        return registry.publish(draft, manifest, taxonomy=None)


def _live_heads(registry: Registry, name: str) -> tuple[list[LabelHead], dict[str, Path]]:
    """Return the live version's heads, and the folders of their encoders by identity."""
    live = registry.live(name)
    if live is None:
        return [], {}
    folder = registry.folder(live)
    heads = read_heads(folder)
    identities = {head.encoder.identity for head in heads}
    return heads, {identity: folder / ADDED_LABELS / identity for identity in identities}


def _write(
    draft: Path,
    manifest: Manifest,
    taxonomy: Taxonomy,
    heads: list[LabelHead],
    encoders: Mapping[str, Path],
) -> Manifest:
    folder = draft / ADDED_LABELS
    folder.mkdir()
    for identity in {head.encoder.identity for head in heads}:
        link_files(encoders[identity], folder / identity)
    encoded = msgspec.json.encode(HeadsFile(heads=heads))
    (folder / HEADS).write_bytes(encoded)
    (folder / TAXONOMY).write_bytes(msgspec.json.encode(taxonomy.labels))
    identity = digest(manifest.identity, taxonomy.version, encoded)
    return msgspec.structs.replace(manifest, identity=identity, taxonomy=taxonomy.version)
