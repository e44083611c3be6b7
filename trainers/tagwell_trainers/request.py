"""The input of a training run."""

from collections.abc import Sequence
from dataclasses import dataclass

from tagwell_models.classifiers.zero_shot.examples import NO_EXAMPLES, ExampleSet
from tagwell_models.registry import Manifest
from tagwell_models.settings import ModelSettings
from tagwell_models.tasks import Task
from tagwell_models.taxonomy.tree import Taxonomy
from tagwell_trainers.data.examples import GATE, Example
from tagwell_trainers.settings import TrainingSettings


@dataclass(frozen=True)
class TrainingRequest:
    """Everything that a training run depends on."""

    name: str
    task: Task
    taxonomy: Taxonomy
    examples: Sequence[Example]
    """The labelled texts, with duplicates merged."""
    method: str
    settings: TrainingSettings
    models: ModelSettings
    start: Manifest | None = None
    """The version to continue from, in place of the pretrained models."""
    sample: Sequence[str] = ()
    """Texts of live records, on which the change is previewed."""
    most_lost: float = 1
    """The gate's limit on the share of the sample's labelled records that lose their label."""
    replaced_precision: float | None = None
    """The settings' precision target, if an option overrides it. A rollback brings it back."""
    known_values_only: bool = False
    """Whether to look the examples up, and leave every other text to the prior."""
    starter_examples: ExampleSet = NO_EXAMPLES
    """What the prior learns from, if the taxonomy grew from a starter one."""

    @property
    def ensemble_examples(self) -> list[Example]:
        """Return the examples that an ensemble can learn: with one label, those that have it."""
        return [example for example in self.examples if example.labels or self.task.multi_label]

    @property
    def off_topic_examples(self) -> list[Example]:
        """Return a single-label task's examples with no label, if their like is to abstain too."""
        if self.task.multi_label or self.known_values_only:
            return []
        return [x for x in self.examples if not x.labels and x.fold != GATE]
