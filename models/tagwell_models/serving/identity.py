"""Names a version as it is served, since a CPU and a GPU can answer differently."""

from fnmatch import fnmatch

import msgspec

from tagwell_core.hashing import digest
from tagwell_models.backends.device_placement import Placement, without_torch
from tagwell_models.export.spec import TOKENIZER
from tagwell_models.interface import ModelRef
from tagwell_models.registry import Manifest


def served_card(manifest: Manifest, placement: Placement) -> ModelRef:
    """Return the version's card, with an identity that covers the precision that it runs in."""
    if not any(fnmatch(name, "*model*.safetensors") for name in manifest.checksums):
        placement = without_torch(placement)
    has_network = any(name.endswith(TOKENIZER) for name in manifest.checksums)
    if placement.precision == "int8" or not has_network:
        return manifest.card
    identity = digest(manifest.identity, placement.precision)
    return msgspec.structs.replace(manifest.card, identity=identity)
