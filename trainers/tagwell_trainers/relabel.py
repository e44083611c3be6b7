"""Copies a trained version under a changed taxonomy, with no training."""

import msgspec

from tagwell_core.hashing import digest
from tagwell_models.classifiers.trained.classifier import KNOWN
from tagwell_models.classifiers.trained.ensemble import ENSEMBLE_FILE, read_ensemble
from tagwell_models.export.base_models import link_files
from tagwell_models.model_config import (
    TrainedConfig,
)
from tagwell_models.registry import Manifest, Registry
from tagwell_models.taxonomy.tree import Taxonomy


def relabel(registry: Registry, version: Manifest, taxonomy: Taxonomy) -> Manifest:
    """Publish a copy of `version` that answers in `taxonomy`, which must keep every id.

    A merged label's probability then goes to its successor.
    """
    folder = registry.folder(version)
    with registry.draft() as draft:
        for base_model in read_ensemble(folder).parts:
            link_files(folder / base_model.folder, draft / base_model.folder)
        for name in (ENSEMBLE_FILE, KNOWN):
            (draft / name).write_bytes((folder / name).read_bytes())
        manifest = msgspec.structs.replace(
            version,
            identity=digest(version.identity, taxonomy.version),
            taxonomy=taxonomy.version,
            config=msgspec.structs.replace(
                version.config_as(TrainedConfig), relabels=version.version
            ),
        )
        return registry.publish(draft, manifest, taxonomy)
