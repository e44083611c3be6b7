"""What a model is fitted to: the examples outside the gate, the taxonomy's texts, and copies."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from tagwell_models.taxonomy.tree import Label, Taxonomy
from tagwell_trainers.data.examples import GATE, Example
from tagwell_trainers.data.labels import describe

Rows = NDArray[np.intp]
NO_FOLD = -1


@dataclass(frozen=True)
class Dataset:
    """The user's examples come first, then each label's name, then each label's description."""

    labels: list[Label]
    examples: list[Example]
    targets: sparse.csr_array
    """Examples by labels, 1 where the label is given."""
    folds: NDArray[np.intp]
    """A copy has its original's fold, so it is left out whenever the original is."""
    given: int
    """How many of the examples are the user's own."""
    multi_label: bool

    @classmethod
    def build(
        cls,
        examples: Iterable[Example],
        copies: Iterable[tuple[Example, Example]],
        taxonomy: Taxonomy,
        labels: list[Label],
        multi_label: bool,
    ) -> "Dataset":
        own = [(x, x.fold) for x in examples if x.fold != GATE]
        rows = [
            *own,
            *((Example(x.name, (x.id,)), NO_FOLD) for x in labels),
            *((Example(describe(taxonomy, x), (x.id,)), NO_FOLD) for x in labels),
            *((Example(alias, (x.id,)), NO_FOLD) for x in labels for alias in x.aliases),
            *((copy, original.fold) for original, copy in copies),
        ]
        index = {label.id: i for i, label in enumerate(labels)}
        columns = [index[label] for example, _ in rows for label in example.labels]
        starts = np.cumsum([0, *(len(example.labels) for example, _ in rows)])
        targets = sparse.csr_array(
            (np.ones(len(columns), dtype=np.float32), columns, starts), (len(rows), len(labels))
        )
        folds = np.array([fold for _, fold in rows])
        return cls(labels, [example for example, _ in rows], targets, folds, len(own), multi_label)

    @property
    def names(self) -> Rows:
        return self.given + np.arange(len(self.labels))

    @property
    def descriptions(self) -> Rows:
        return self.names + len(self.labels)

    @property
    def families(self) -> Rows:
        """A number for each label, which it shares with its siblings and its parent."""
        return np.unique([x.parent or x.id for x in self.labels], return_inverse=True)[1]

    def texts(self, rows: Iterable[int] | None = None) -> list[str]:
        return [self.examples[i].text for i in (range(len(self.folds)) if rows is None else rows)]

    def without(self, folds: Sequence[int]) -> Rows:
        return np.flatnonzero(~np.isin(self.folds, folds))

    def scorable(self, folds: Sequence[int]) -> Rows:
        """The user's examples in these folds, fold by fold, that have one right answer."""
        clear = self.multi_label | (self.targets[: self.given].sum(axis=1) == 1)
        own = self.folds[: self.given]
        return np.concatenate([np.flatnonzero(clear & (own == fold)) for fold in folds])

    def counts(self, rows: Rows) -> NDArray[np.float32]:
        """How many of the user's examples among these rows each label has."""
        return np.asarray(self.targets[rows[rows < self.given]].sum(axis=0), dtype=np.float32)
