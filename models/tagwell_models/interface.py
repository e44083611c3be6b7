"""The interface through which stages and commands use the models, wherever those run."""

from collections.abc import Sequence
from typing import Literal, Protocol

import msgspec

from tagwell_models.results import Result
from tagwell_models.taxonomy.tree import Taxonomy

ENTITIES = "entities"
"""The model that finds and links the entities in running text."""
COMPANY_NAMES = "company-names"
"""The model that links a text that is one company's name, as typed into a form."""
TextKind = Literal["pages", "phrases"]
"""What is embedded: the texts that are searched, or what is searched for."""


class ModelRef(msgspec.Struct, frozen=True, omit_defaults=True):
    """Names one immutable version of a model."""

    name: str
    version: int
    identity: str
    """Differs between any two versions that may answer differently, even in two registries."""
    taxonomy: str
    """The version of its taxonomy, or of the catalogue for an entity model."""
    calibrated: bool
    template: str | None = None
    """How a stream's record becomes its input. A model server gives it with the live version."""

    @property
    def model(self) -> str:
        return f"{self.name}@{self.version}"


class RecognisedText(str):
    """A text, with the `recognition` of an entity model's earlier answer for it."""

    recognition: str

    @classmethod
    def of(cls, text: str, recognition: str | None) -> str:
        if not recognition:
            return text
        recognised = cls(text)
        recognised.recognition = recognition
        return recognised


class ModelClient(Protocol):
    @property
    def on_gpu(self) -> bool:
        """Whether the models run on a GPU, which needs larger batches to be kept busy."""

    async def live(self, name: str) -> ModelRef:
        """Return the live version of a task's model, or of an entity model."""

    async def taxonomy(self, card: ModelRef) -> Taxonomy:
        """Return the taxonomy that this version of a task's model answers in."""

    async def infer(self, card: ModelRef, texts: Sequence[str]) -> list[Result]:
        """Return one result for each text, from exactly this version."""
