"""The rows that a model is fitted to: examples, the taxonomy's own texts, and augmented copies."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from tagwell_models.classifiers.trained.classifier import ensemble_input
from tagwell_models.taxonomy.tree import Label, Taxonomy
from tagwell_trainers.data.examples import GATE, Example
from tagwell_trainers.data.labels import describe

Rows = NDArray[np.intp]
NO_FOLD = -1


@dataclass(frozen=True)
class Dataset:
    """Training rows and their targets.

    The user's examples come first, then each label's name, then each label's description, then
    aliases and augmented copies.
    """

    labels: list[Label]
    examples: list[Example]
    targets: sparse.csr_array
    """Shape `(n_rows, n_labels)`, with 1 where a row has a label."""
    folds: NDArray[np.intp]
    """Each row's fold. A copy has its original's, so the two are held out together."""
    n_user_examples: int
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
        """Build the rows from the examples outside the gate's fold."""
        user_rows = [(example, example.fold) for example in examples if example.fold != GATE]
        rows = [
            *user_rows,
            *((Example(label.name, (label.id,)), NO_FOLD) for label in labels),
            *((Example(describe(taxonomy, label), (label.id,)), NO_FOLD) for label in labels),
            *(
                (Example(alias, (label.id,)), NO_FOLD)
                for label in labels
                for alias in label.aliases
            ),
            *((copy, original.fold) for original, copy in copies),
        ]
        index = {label.id: i for i, label in enumerate(labels)}
        columns = [index[label] for example, _ in rows for label in example.labels]
        starts = np.cumsum([0, *(len(example.labels) for example, _ in rows)])
        targets = sparse.csr_array(
            (np.ones(len(columns), dtype=np.float32), columns, starts), (len(rows), len(labels))
        )
        folds = np.array([fold for _, fold in rows])
        return cls(
            labels, [example for example, _ in rows], targets, folds, len(user_rows), multi_label
        )

    @property
    def name_rows(self) -> Rows:
        return self.n_user_examples + np.arange(len(self.labels))

    @property
    def description_rows(self) -> Rows:
        return self.name_rows + len(self.labels)

    @property
    def families(self) -> Rows:
        """Return a number for each label, which it shares with its siblings and its parent."""
        return np.unique([label.parent or label.id for label in self.labels], return_inverse=True)[
            1
        ]

    def texts(self, rows: Iterable[int] | None = None) -> list[str]:
        """Return what the base models read of these rows, or of all."""
        rows = range(len(self.examples)) if rows is None else rows
        return [ensemble_input(self.examples[row].text) for row in rows]

    def rows_outside(self, folds: Sequence[int]) -> Rows:
        return np.flatnonzero(~np.isin(self.folds, folds))

    def scorable_rows(self, folds: Sequence[int]) -> Rows:
        """Return the user's rows in these folds that have one right answer, fold by fold."""
        unambiguous = self.multi_label | (self.targets[: self.n_user_examples].sum(axis=1) == 1)
        user_folds = self.folds[: self.n_user_examples]
        return np.concatenate(
            [np.flatnonzero(unambiguous & (user_folds == fold)) for fold in folds]
        )

    def label_counts(self, rows: Rows) -> NDArray[np.float32]:
        """Count each label's user examples among these rows."""
        return np.asarray(
            self.targets[rows[rows < self.n_user_examples]].sum(axis=0), dtype=np.float32
        )
