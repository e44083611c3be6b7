"""The input of every base model's trainer, and its result."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import msgspec
import numpy as np
from rich.progress import Progress

from tagwell_models.arrays import Floats
from tagwell_models.classifiers.trained.familiarity import window_for
from tagwell_models.encoders.loading import base_encoder
from tagwell_models.encoders.text_encoder import TextEncoder, mean_pool
from tagwell_models.settings import ModelSettings
from tagwell_models.tasks import Task
from tagwell_models.taxonomy.tree import Taxonomy
from tagwell_trainers.data.dataset import Dataset, Rows
from tagwell_trainers.progress import ProgressReporter
from tagwell_trainers.settings import TrainingSettings


class CurvePoint(msgspec.Struct, frozen=True):
    """One measurement of a learning curve."""

    at: float
    """The number of epochs, or of examples for a model that is solved in one step."""
    score: float
    """The mean reciprocal rank of the held-out rows' labels."""
    loss: float | None = None


SCORE_AS_SERVED: Floats = np.zeros(0, dtype=np.float32)
"""Asks for the features of the stored model, once the trainer's own copy has left the memory."""


@dataclass(frozen=True)
class FittedModel:
    """What a base model's trainer returns."""

    kind: str
    """The key in `SCORERS` of the loader that opens the base model's folder."""
    features: Floats
    """The held-out rows' features, from a fit that had not seen them, or `SCORE_AS_SERVED`."""
    curve: Sequence[CurvePoint] = ()


@dataclass(frozen=True)
class TrainingContext(ProgressReporter):
    """The data, settings and time budget of one training run."""

    task: Task
    taxonomy: Taxonomy
    data: Dataset
    held_out_folds: tuple[int, ...]
    settings: TrainingSettings
    models: ModelSettings
    work: Path
    """A folder that outlives an interrupted run. The same data and settings find it again."""
    deadline: float
    """The end of the time budget, on the clock of `time.monotonic`."""
    progress: Progress
    start: Path | None = None
    """The folder of the version whose tuned weights this run continues from."""

    def previous_folder(self, folder: Path) -> Path | None:
        """Return the continued version's files for the base model in `folder`, if any."""
        return self.start and self.start / folder.name

    @property
    def held_out(self) -> Rows:
        return self.data.scorable_rows(self.held_out_folds)

    @property
    def seconds_left(self) -> float:
        return self.deadline - time.monotonic()

    @property
    def window(self) -> int | None:
        """Return the length in tokens of the windows that the frozen encoders read."""
        return window_for(self.task.multi_label)

    @cached_property
    def window_vectors(self) -> list[Floats]:
        """Return the vectors of each row's windows by `models.encoder`, which reads them once."""
        return self.embed_windows(base_encoder(self.models), "vectors", self.window)

    @property
    def embeddings(self) -> Floats:
        return mean_pool(self.window_vectors)

    def embed_windows(self, encoder: TextEncoder, name: str, window: int | None) -> list[Floats]:
        """Return the vectors of each row's windows, as the server will compute them."""
        chunks = self.track_chunks(self.data.texts(), f"{name}: reading", size=1024)
        return [windows for texts in chunks for windows in encoder.embed_windows(texts, window)]

    def cross_validate(self, fit_and_score: Callable[[Rows, Rows], Floats]) -> Floats:
        """Call `fit_and_score(train_rows, test_rows)` for each held-out fold, and join the results.

        This suits a base model that is cheap to fit again.
        """
        results = []
        for fold in self.held_out_folds:
            test_rows = self.data.scorable_rows([fold])
            if len(test_rows):
                results.append(fit_and_score(self.data.rows_outside([fold]), test_rows))
        return np.concatenate(results)


Trainer = Callable[[TrainingContext, Path], FittedModel]
"""Trains one base model, and writes its files to the folder."""
