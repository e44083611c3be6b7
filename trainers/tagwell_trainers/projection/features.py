"""Finds the features that two panels share: items with the same id, and named entities."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np
from scipy import sparse

from tagwell_core.errors import TagwellError
from tagwell_trainers.projection.panel import Panel

MIN_USERS = 5
"""A feature needs this many users in the source to say anything."""
MIN_FEATURES = 3
MIN_COVERAGE = 0.2
MAX_ITEMS_READ = 5000
FindEntities = Callable[[Sequence[str]], Sequence[frozenset[str]]]


@dataclass(frozen=True)
class CommonFeatures:
    """Both panels as matrices of shape `(n_users, n_features)`, with the same columns."""

    names: list[str]
    source: sparse.csr_array
    destination: sparse.csr_array
    used: frozenset[str]
    """The destination's items that are part of a feature."""


def common_features(
    source: Panel, destination: Panel, find_entities: FindEntities
) -> CommonFeatures:
    """Build both panels' feature matrices, or raise an error if they share too little."""
    shared = source.items.keys() & destination.items.keys()
    source_items = {item: [item] for item in shared}
    destination_items = {item: [item] for item in shared}
    source_texts = _texts_to_read(source, shared)
    destination_texts = _texts_to_read(destination, shared)
    if (source_texts or source.entities) and (destination_texts or destination.entities):
        source_items = _items_by_entity(source, shared, source_texts, find_entities) | source_items
        destination_items = (
            _items_by_entity(destination, shared, destination_texts, find_entities)
            | destination_items
        )
    names = sorted(source_items.keys() & destination_items.keys())
    counts = _feature_matrix(source, [source_items[name] for name in names]).sum(axis=0)
    n_shared = len(names)
    names = [name for name, count in zip(names, counts, strict=True) if count >= MIN_USERS]
    if len(names) < MIN_FEATURES:
        raise TagwellError(
            f"Too little overlap: the panels share {n_shared} items or entities, of which "
            f"{len(names)} have {MIN_USERS} users in the source, and {MIN_FEATURES} such are "
            "needed. Items match by the same id, or by an entity that both name. The source has "
            f"items such as {_example_items(source)}, and the destination "
            f"{_example_items(destination)}."
        )
    common = CommonFeatures(
        names,
        _feature_matrix(source, [source_items[name] for name in names]),
        _feature_matrix(destination, [destination_items[name] for name in names]),
        frozenset(item for name in names for item in destination_items[name]),
    )
    for side, features in (("source", common.source), ("destination", common.destination)):
        share = coverage(features)
        if share < MIN_COVERAGE:
            raise TagwellError(
                f"Too little overlap: only {share:.0%} of the {side}'s users have any of the "
                f"{len(names)} shared items or entities, and {MIN_COVERAGE:.0%} must."
            )
    return common


def coverage(features: sparse.csr_array) -> float:
    """Return the share of users who have any feature."""
    return float(np.mean(np.diff(features.indptr) > 0))


def _example_items(panel: Panel) -> str:
    return ", ".join(repr(item[:40]) for item in islice(panel.items, 3)) or "none"


def _texts_to_read(panel: Panel, shared: set[str]) -> dict[str, str]:
    """Return the text of the commonest items that may name an entity.

    A code such as `music:pop` or `1034` names nothing.
    """
    counts = panel.counts()
    texts = {}
    for item in sorted(panel.items, key=lambda item: (-counts[panel.items[item]], item)):
        text = panel.names.get(item, item)
        is_code = " " not in text and any(char.isdigit() or char in ":=_" for char in text)
        if item not in shared and item not in panel.entities and (item != text or not is_code):
            texts[item] = text
            if len(texts) == MAX_ITEMS_READ:
                break
    return texts


def _items_by_entity(
    panel: Panel, shared: set[str], texts: dict[str, str], find_entities: FindEntities
) -> dict[str, list[str]]:
    """Group the items that are not shared by the entities that they name."""
    items = defaultdict(list)
    recognised = dict(zip(texts, find_entities(list(texts.values())), strict=True))
    for item, entities in {**panel.entities, **recognised}.items():
        for entity in entities if item in panel.items and item not in shared else ():
            items[f"entity {entity}"].append(item)
    return items


def _feature_matrix(panel: Panel, groups: Sequence[Sequence[str]]) -> sparse.csr_array:
    """Return a column for each group of items, with 1 for a user who has any of them."""
    rows = [panel.items[item] for group in groups for item in group]
    columns = [column for column, group in enumerate(groups) for _ in group]
    shape = len(panel.items), len(groups)
    item_to_feature = sparse.csr_array((np.ones(len(rows), bool), (rows, columns)), shape=shape)
    features = (panel.has @ item_to_feature).astype(np.float32)
    # scikit-learn takes only 32-bit indices.
    features.indices, features.indptr = sparse.safely_cast_index_arrays(features)
    return features
