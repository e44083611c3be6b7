"""The input of a training run."""

from collections.abc import Sequence
from dataclasses import dataclass

from tagwell_models.classifiers.zero_shot.examples import NO_EXAMPLES, ExampleSet
from tagwell_models.registry import Manifest
from tagwell_models.settings import ModelSettings
from tagwell_models.tasks import Task
from tagwell_models.taxonomy.tree import Taxonomy
from tagwell_trainers.data.examples import Example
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
