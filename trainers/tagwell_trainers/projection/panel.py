"""A panel: users and the items that each has."""

from array import array
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]


@dataclass(frozen=True)
class Panel:
    users: Sequence[str]
    items: Mapping[str, int]
    """Each item's column."""
    has: sparse.csr_array
    weights: Floats
    names: Mapping[str, str] = field(default_factory=dict)
    """What to read for entities, where that is not the item itself."""
    entities: Mapping[str, frozenset[str]] = field(default_factory=dict)
    """Of the items that need no reading."""

    @classmethod
    def of(cls, rows: Iterable[tuple[str, Iterable[str], float]]) -> "Panel":
        """From users, items and weights. The rows of one user are joined."""
        users: dict[str, int] = {}
        items: dict[str, int] = {}
        weights, at, columns = array("d"), array("i"), array("i")
        for user, own, weight in rows:
            if (row := users.setdefault(user, len(users))) == len(weights):
                weights.append(weight)
            columns.extend(items.setdefault(item, len(items)) for item in own)
            at.extend([row] * (len(columns) - len(at)))
        places = np.frombuffer(at, np.intc), np.frombuffer(columns, np.intc)
        has = sparse.csr_array((np.ones(len(at), bool), places), shape=(len(users), len(items)))
        return cls(list(users), items, has, np.frombuffer(weights))

    def having(self, item: str) -> Flags:
        flags: Flags = self.has[:, [self.items[item]]].toarray().ravel()
        return flags

    def counts(self) -> NDArray[np.intp]:
        return np.bincount(self.has.indices, minlength=len(self.items))
