"""The features that two panels share: items with one id, and entities that items name."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np
from scipy import sparse

from tagwell_core.errors import TagwellError
from tagwell_trainers.projection.panel import Panel

MIN_USERS = 5
"""Of the source, for a feature to say anything."""
MIN_FEATURES = 3
MIN_COVERED = 0.2
MAX_READ = 5000
FindEntities = Callable[[Sequence[str]], Sequence[frozenset[str]]]


@dataclass(frozen=True)
class Common:
    names: list[str]
    source: sparse.csr_array
    destination: sparse.csr_array
    used: frozenset[str]
    """The destination's items that are part of a feature."""


def common_features(source: Panel, destination: Panel, find: FindEntities) -> Common:
    shared = source.items.keys() & destination.items.keys()
    ours, theirs = ({x: [x] for x in shared} for _ in range(2))
    sides = _to_read(source, shared), _to_read(destination, shared)
    if all(
        texts or panel.entities for texts, panel in zip(sides, (source, destination), strict=True)
    ):
        ours = _by_entity(source, shared, sides[0], find) | ours
        theirs = _by_entity(destination, shared, sides[1], find) | theirs
    names = sorted(ours.keys() & theirs.keys())
    counts = _features(source, [ours[x] for x in names]).sum(axis=0)
    rare, names = len(names), [x for x, n in zip(names, counts, strict=True) if n >= MIN_USERS]
    if len(names) < MIN_FEATURES:
        raise TagwellError(
            f"Too little overlap: the panels share {rare} items or entities, of which "
            f"{len(names)} have {MIN_USERS} users in the source, and {MIN_FEATURES} such are "
            "needed. Items match by the same id, or by an entity that both name. The source has "
            f"items such as {_some(source)}, and the destination {_some(destination)}."
        )
    common = Common(
        names,
        _features(source, [ours[x] for x in names]),
        _features(destination, [theirs[x] for x in names]),
        frozenset(item for x in names for item in theirs[x]),
    )
    for side, features in (("source", common.source), ("destination", common.destination)):
        if (share := covered(features)) < MIN_COVERED:
            raise TagwellError(
                f"Too little overlap: only {share:.0%} of the {side}'s users have any of the "
                f"{len(names)} shared items or entities, and {MIN_COVERED:.0%} must."
            )
    return common


def covered(features: sparse.csr_array) -> float:
    return float(np.mean(np.diff(features.indptr) > 0))


def _some(panel: Panel) -> str:
    return ", ".join(repr(item[:40]) for item in islice(panel.items, 3)) or "none"


def _to_read(panel: Panel, shared: set[str]) -> dict[str, str]:
    """The commonest items that are words. A code such as `music:pop` or `1034` names nothing."""
    counts, texts = panel.counts(), {}
    for item in sorted(panel.items, key=lambda x: (-counts[panel.items[x]], x)):
        text = panel.names.get(item, item)
        is_code = " " not in text and any(x.isdigit() or x in ":=_" for x in text)
        if item not in shared and item not in panel.entities and (item != text or not is_code):
            texts[item] = text
            if len(texts) == MAX_READ:
                break
    return texts


def _by_entity(
    panel: Panel, shared: set[str], texts: dict[str, str], find: FindEntities
) -> dict[str, list[str]]:
    items = defaultdict(list)
    read = dict(zip(texts, find(list(texts.values())), strict=True))
    for item, entities in {**panel.entities, **read}.items():
        for entity in entities if item in panel.items and item not in shared else ():
            items[f"entity {entity}"].append(item)
    return items


def _features(panel: Panel, groups: Sequence[Sequence[str]]) -> sparse.csr_array:
    """A user has a feature if they have any of its items."""
    rows = [panel.items[item] for group in groups for item in group]
    columns = [n for n, group in enumerate(groups) for _ in group]
    shape = len(panel.items), len(groups)
    joining = sparse.csr_array((np.ones(len(rows), bool), (rows, columns)), shape=shape)
    features = (panel.has @ joining).astype(np.float32)
    # scikit-learn takes only 32-bit indices.
    features.indices, features.indptr = sparse.safely_cast_index_arrays(features)
    return features
