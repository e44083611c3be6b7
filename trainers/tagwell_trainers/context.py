"""What every part of a model is trained with, and what it hands back."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import msgspec
import numpy as np
from rich.progress import Progress

from tagwell_models.arrays import Floats
from tagwell_models.settings import ModelSettings
from tagwell_models.tasks import Task
from tagwell_models.taxonomy.tree import Taxonomy
from tagwell_trainers.data.dataset import Dataset, Rows
from tagwell_trainers.settings import TrainingSettings

T = TypeVar("T")


class CurvePoint(msgspec.Struct, frozen=True):
    """One measurement of a learning curve."""

    at: float
    """Passes over the data, or for a part that is solved at once, the examples that it had."""
    score: float
    """The mean reciprocal rank of the held-out rows' labels."""
    loss: float | None = None


@dataclass(frozen=True)
class FittedModel:
    kind: str
    """The scorer that opens the part's folder."""
    signals: Floats
    """For the held-out rows, from a fit that had not seen them."""
    curve: Sequence[CurvePoint] = ()


@dataclass(frozen=True)
class TrainingContext:
    task: Task
    taxonomy: Taxonomy
    data: Dataset
    held_out_folds: tuple[int, ...]
    settings: TrainingSettings
    models: ModelSettings
    work: Path
    """Outlives an interrupted run. The same data and settings find it again."""
    deadline: float
    """By `time.monotonic`."""
    progress: Progress
    start: Path | None = None
    """The folder of the version whose tuned weights this run continues from."""

    def earlier(self, folder: Path) -> Path | None:
        """That version's files for the part that is being written to `folder`."""
        return self.start and self.start / folder.name

    @property
    def held_out(self) -> Rows:
        return self.data.scorable(self.held_out_folds)

    @property
    def seconds_left(self) -> float:
        return self.deadline - time.monotonic()

    def say(self, message: str) -> None:
        self.progress.console.print(message, markup=False, highlight=False, soft_wrap=True)

    def in_chunks(self, items: Sequence[T], doing: str, size: int = 256) -> Iterator[Sequence[T]]:
        bar = self.progress.add_task(doing, total=len(items))
        for start in range(0, len(items), size):
            yield items[start : start + size]
            self.progress.advance(bar, size)
        self.progress.remove_task(bar)

    def cross_validate(self, signals: Callable[[Rows, Rows], Floats]) -> Floats:
        """For a part that is cheap to fit again: `signals(fitted to, scored)` for each fold."""
        folds = [[fold] for fold in self.held_out_folds if len(self.data.scorable([fold]))]
        return np.concatenate([signals(self.data.without(x), self.data.scorable(x)) for x in folds])


Learner = Callable[[TrainingContext, Path], FittedModel]
"""Fills the folder with the part's files."""
