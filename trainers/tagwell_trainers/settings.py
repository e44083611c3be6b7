"""The `training` and `refresh` sections of the settings."""

from datetime import UTC, datetime
from typing import Annotated

import msgspec
from cronsim import CronSim, CronSimError

from tagwell_trainers.methods.registry import METHODS

Count = Annotated[int, msgspec.Meta(ge=0)]
Positive = Annotated[int, msgspec.Meta(ge=1)]
Fraction = Annotated[float, msgspec.Meta(gt=0, le=1)]


class EncoderSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    base: str | None = None
    """A BERT-family model's name on Hugging Face, or a folder. Defaults to `models.encoder`."""
    epochs: Positive = 4
    batch: Positive | None = None
    """Defaults to between 16 and 64, by the length of the texts."""
    learning_rate: Fraction = 1.5e-4


class ContrastiveSettings(EncoderSettings, frozen=True, forbid_unknown_fields=True):
    epochs: Positive = 3
    learning_rate: Fraction = 1e-4


class DecoderSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    base: str = "HuggingFaceTB/SmolLM2-135M-Instruct"
    epochs: Positive = 3
    batch: Positive = 16
    learning_rate: Fraction = 4e-4
    rank: Positive = 16
    unmasked: bool = True
    """Whether a token also sees those after it."""


class T5Settings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    base: str = "google-t5/t5-small"
    epochs: Positive = 8
    batch: Positive = 16
    learning_rate: Fraction = 5e-4
    prompt_tokens: Annotated[int, msgspec.Meta(ge=0, le=256)] = 16
    """With 0, only the model is tuned."""
    prompt_alone: Annotated[float, msgspec.Meta(ge=0, le=1)] = 0.2
    """The share of the steps in which the model is frozen. With 1, only the prompt is tuned."""


class TrainingSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    minutes: Annotated[float, msgspec.Meta(gt=0)] = 27
    """Fine-tuning is cut short, or left out, to end a run in about this time."""
    seed: Annotated[int, msgspec.Meta(ge=0, lt=2**31)] = 0
    fewest_examples: Count = 3
    """A label with fewer collapses into its parent."""
    fill_to: Count = 10
    """A label with fewer examples is filled up with augmented copies."""
    larger: str | None = "sentence-transformers/all-mpnet-base-v2"
    """A sentence encoder that `auto` tries beside `models.encoder`, if there is time for it."""
    least_agreement: Fraction = 0.86
    """The F1 with which an entity student must find its teacher's names to go live."""
    encoder: EncoderSettings = EncoderSettings()
    contrastive: ContrastiveSettings = ContrastiveSettings()
    decoder: DecoderSettings = DecoderSettings()
    t5: T5Settings = T5Settings()


class RefreshSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    schedule: str | None = "0 3 * * *"
    """A cron schedule, in UTC."""
    method: str = "auto"
    """The method of a task's first model. Later ones keep the live model's."""
    fewest_labels: Annotated[int, msgspec.Meta(ge=10)] = 200
    """How many labelled texts a task needs before its first model is trained."""
    large_share: Annotated[float, msgspec.Meta(ge=0)] = 0.3
    large_count: Positive = 10
    """A label has changed a lot if this many of its examples did, and `large_share` of them."""
    most_lost: Annotated[float, msgspec.Meta(ge=0, le=1)] = 0.5
    """A version is held back if a greater share of labelled records would lose their label."""
    kept_versions: Positive = 10
    """How many of the versions that refreshes make are kept for each task."""
    discovery_schedule: str | None = "0 4 * * 0"
    discovery_tasks: tuple[str, ...] = ("topics",)
    entities_schedule: str | None = "0 2 * * 0"
    """When to check whether the entity student should be distilled again."""
    adapt: bool = True
    """Whether a refresh with nothing to train on adapts the task to its stream."""
    on_drift: bool = True
    cooldown_hours: Annotated[float, msgspec.Meta(ge=0)] = 24

    def __post_init__(self) -> None:
        if self.method not in METHODS:
            raise ValueError(f"The method must be one of {', '.join(METHODS)}")
        for schedule in filter(
            None, (self.schedule, self.discovery_schedule, self.entities_schedule)
        ):
            try:
                next(CronSim(schedule, datetime.now(UTC)))
            except (CronSimError, StopIteration) as error:
                raise ValueError(
                    f"{schedule!r} is no cron schedule that comes due: {error}"
                ) from None
