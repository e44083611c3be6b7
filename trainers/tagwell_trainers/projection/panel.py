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
    """Shape `(n_users, n_items)`, true where a user has an item."""
    weights: Floats
    names: Mapping[str, str] = field(default_factory=dict)
    """The text in which to look for an item's entities, where that is not the item itself."""
    entities: Mapping[str, frozenset[str]] = field(default_factory=dict)
    """The entities of the items for which they are already known."""

    @classmethod
    def of(cls, rows: Iterable[tuple[str, Iterable[str], float]]) -> "Panel":
        """Build a panel from rows of a user, items and a weight. One user's rows are joined."""
        users: dict[str, int] = {}
        items: dict[str, int] = {}
        weights = array("d")
        user_rows = array("i")
        columns = array("i")
        for user, user_items, weight in rows:
            row = users.setdefault(user, len(users))
            if row == len(weights):
                weights.append(weight)
            columns.extend(items.setdefault(item, len(items)) for item in user_items)
            user_rows.extend([row] * (len(columns) - len(user_rows)))
        coordinates = np.frombuffer(user_rows, np.intc), np.frombuffer(columns, np.intc)
        has = sparse.csr_array(
            (np.ones(len(user_rows), bool), coordinates), shape=(len(users), len(items))
        )
        return cls(list(users), items, has, np.frombuffer(weights))

    def having(self, item: str) -> Flags:
        """Return whether each user has the item."""
        flags: Flags = self.has[:, [self.items[item]]].toarray().ravel()
        return flags

    def counts(self) -> NDArray[np.intp]:
        """Return how many users have each item."""
        return np.bincount(self.has.indices, minlength=len(self.items))
