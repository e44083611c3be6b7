"""The `config` of a manifest: what a version of each kind was built with."""

from typing import Any, Literal, NamedTuple

import msgspec

from tagwell_models.tasks import Task


class TaskOptions(NamedTuple):
    """The settings of a task that a version's answers depend on."""

    template: str
    multi_label: bool
    precision: float

    @classmethod
    def of(cls, source: "Task | ModelConfig | None") -> "TaskOptions":
        """Take them from a task or from a version's config. An entity model has the defaults."""
        if isinstance(source, TrainedConfig):
            source = source.task
        if not isinstance(source, Task | ZeroShotConfig):
            source = Task("")
        return cls(source.template, source.multi_label, source.precision)


class StudentLimits(msgspec.Struct, frozen=True):
    """When a student's answer stands, so that the encoder need not run."""

    min_margin: float
    max_unknown: float
    """The share of unknown tokens in a usual text. One with more needs a wider margin."""


class Adapted(msgspec.Struct, frozen=True):
    """What `tagwell adapt` added to a zero-shot version."""

    records: int
    threshold: float
    """The probability from which a label with no examples is accepted."""
    students: dict[str, StudentLimits] = {}
    """The routes that have a student."""


class ZeroShotConfig(msgspec.Struct, frozen=True, tag="day-one"):
    """All that a zero-shot version's answers depend on."""

    method: int
    taxonomy: str
    matcher: Literal["meaning", "phrases", "country"]
    template: str
    multi_label: bool
    precision: float
    encoder: str | None
    encoder_key: str | None
    max_tokens: int
    multilingual: str | None = None
    """The encoder for the languages that `encoder` does not read."""
    multilingual_key: str | None = None
    ensemble: str | None = None
    """The encoder whose similarities are averaged with those of `multilingual`."""
    ensemble_key: str | None = None
    examples: str | None = None
    """A digest of the starter examples that the version was fitted on."""
    added_aliases: dict[str, tuple[str, ...]] = {}
    """The aliases that the user has added to starter labels."""
    one_encoder_for_english: bool = False
    """Whether the examples leave English values to the primary encoder alone."""
    background: str | None = None
    """A digest of the starter topics, if they help to match pages to the labels."""
    adapted: Adapted | None = None


class Verdict(msgspec.Struct, frozen=True):
    """Whether a version passed the gate, and why."""

    passed: bool
    reason: str


class TrainedConfig(msgspec.Struct, frozen=True, kw_only=True, tag="trained"):
    task: Task
    method: str
    parts: tuple[str, ...]
    """The base models of the ensemble."""
    held_out_folds: tuple[int, ...]
    examples: int
    collapsed: int
    """How many labels had too few examples, and are answered by an ancestor."""
    languages: list[str] | None
    max_tokens: int
    training: dict[str, Any]
    """The training settings, for the record."""
    continues: int | None = None
    """The version whose weights training started from."""
    relabels: int | None = None
    """The version that this one copies, under an edited taxonomy."""
    replaced_precision: float | None = None
    """The task's precision target before `train --precision` changed it."""
    gate: Verdict | None = None
    tradeoff: list[tuple[float, float]] = []
    """Pairs of coverage and precision on held-out rows."""


class EntityConfig(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True, tag="entities"):
    recognizer: str = ""
    """A digest. Two versions with the same one differ only in how they link names."""
    max_tokens: int = 0
    languages: list[str] | None = None

    student: str | None = None
    """A digest of the distilled model, if there is one. The fields below describe it."""
    teacher: str | None = None
    encoder: str | None = None
    window: int | None = None
    examples: int | None = None


ModelConfig = ZeroShotConfig | TrainedConfig | EntityConfig
CONFIG_TAGS = {
    "day-one": "day-one",
    "trained": "trained",
    "entities": "entities",
    "company-names": "entities",
}
"""The tag of the config of each kind of model."""
