"""Names a version as it is served, since a CPU and a GPU can answer differently."""

import fnmatch
from pathlib import PurePosixPath

import msgspec
from more_itertools import map_reduce

from tagwell_core.hashing import digest
from tagwell_models.backends.device_placement import Placement, network_placement
from tagwell_models.export.spec import SPEC, TOKENIZER
from tagwell_models.interface import ModelRef
from tagwell_models.registry import Manifest

FINE_TUNED_WEIGHTS = "*model*.safetensors"
"""A fine-tuned decoder or T5 has no export, and runs on the server's own device."""


def served_card(manifest: Manifest, placement: Placement) -> ModelRef:
    """Return the version's card, with an identity that covers the precisions that it runs in."""
    precisions = _precisions(manifest, placement)
    if precisions <= {"int8"}:
        return manifest.card
    identity = digest(manifest.identity, *sorted(precisions))
    return msgspec.structs.replace(manifest.card, identity=identity)


def _precisions(manifest: Manifest, placement: Placement) -> set[str]:
    """Return the precisions of a version's networks, each of which has a folder of its own."""
    paths = map(PurePosixPath, manifest.checksums)
    folders = map_reduce(paths, lambda path: path.parent, lambda path: path.name)
    precisions: set[str] = set()
    for files in folders.values():
        if SPEC in files:
            precisions.add(network_placement(placement, files).precision)
        elif TOKENIZER in files and fnmatch.filter(files, FINE_TUNED_WEIGHTS):
            precisions.add(placement.precision)
    return precisions
