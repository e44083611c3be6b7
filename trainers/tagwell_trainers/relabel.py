"""Copies a trained version under a changed taxonomy or prior, with no training."""

from pathlib import Path

import msgspec

from tagwell_core.hashing import digest
from tagwell_models.classifiers.added_labels.versions import base_taxonomy, carry_over
from tagwell_models.classifiers.trained import familiarity, off_topic
from tagwell_models.classifiers.trained.classifier import KNOWN
from tagwell_models.classifiers.trained.ensemble import ENSEMBLE_FILE, read_ensemble
from tagwell_models.classifiers.trained.prior import PRIOR
from tagwell_models.export.base_models import link_files
from tagwell_models.model_config import (
    TrainedConfig,
)
from tagwell_models.registry import MANIFEST, Manifest, Registry, read_manifest
from tagwell_models.taxonomy.tree import Taxonomy
from tagwell_trainers.prior import copy_prior


def relabel(
    registry: Registry, version: Manifest, taxonomy: Taxonomy, prior: Path | None = None
) -> Manifest:
    """Publish a copy of `version` that answers in `taxonomy`, which must keep every id.

    A merged label's probability then goes to its successor. `prior` is the folder of a zero-shot
    version to replace the one inside, which would not know a label that is new.
    """
    folder = registry.folder(version)
    ensemble = read_ensemble(folder)
    config = version.config_as(TrainedConfig)
    if taxonomy.version != version.taxonomy:
        config = msgspec.structs.replace(config, relabels=version.version)
    base = base_taxonomy(registry, version.name, taxonomy)
    identity = digest(version.identity, base.version)
    with registry.draft() as draft:
        optional = [x for x in (familiarity.FOLDER, off_topic.FOLDER) if (folder / x).is_dir()]
        for name in (*config.parts, *optional):
            link_files(folder / name, draft / name)
        for name in (ENSEMBLE_FILE, KNOWN):
            (draft / name).write_bytes((folder / name).read_bytes())
        if prior and ensemble.usual_none is not None and taxonomy.version != version.taxonomy:
            # A rebuilt prior has lost any adaptation, and so leaves more to none on every text.
            unmeasured = msgspec.structs.replace(ensemble, usual_none=None)
            (draft / ENSEMBLE_FILE).write_bytes(msgspec.json.encode(unmeasured))
        if ensemble.has_prior:
            copy_prior(prior or folder / PRIOR, draft / PRIOR)
            identity = digest(identity, read_manifest(draft / PRIOR / MANIFEST).identity)
        manifest = msgspec.structs.replace(
            version, identity=identity, taxonomy=base.version, config=config
        )
        return registry.publish(draft, carry_over(registry, draft, manifest, taxonomy), base)
