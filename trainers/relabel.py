"""A trained version under a changed taxonomy, with no training."""

import msgspec

from models.export import link_files
from models.registry import Manifest, Registry
from models.taxonomy import Taxonomy
from models.text import digest
from models.trained.blend import BLEND, read_blend
from models.trained.classifier import KNOWN


def relabel(registry: Registry, version: Manifest, taxonomy: Taxonomy) -> Manifest:
    """`taxonomy` must keep every id. A merged label's chance then goes to its successor."""
    folder = registry.folder(version)
    with registry.draft() as draft:
        for part in read_blend(folder).parts:
            link_files(folder / part.folder, draft / part.folder)
        for name in (BLEND, KNOWN):
            (draft / name).write_bytes((folder / name).read_bytes())
        manifest = msgspec.structs.replace(
            version,
            identity=digest(version.identity, taxonomy.version),
            taxonomy=taxonomy.version,
            config={**version.config, "relabels": version.version},
        )
        return registry.publish(draft, manifest, taxonomy)
