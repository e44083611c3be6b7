"""What a model answers for one text. These are also the shapes that events carry."""

from typing import Literal

import msgspec

Decision = Literal["accepted", "parent", "abstained", "corrected"]
Reason = Literal["empty", "junk", "language", "unsure"]
EntityType = Literal["PER", "ORG", "LOC", "MISC"]
SKETCH_SPACE = 4
"""The bytes that open a sketch. Two sketches can be compared if these are the same."""


class ScoredLabel(msgspec.Struct, frozen=True):
    id: str
    name: str
    confidence: float


class Candidate(msgspec.Struct, frozen=True):
    id: str
    confidence: float


class Tag(msgspec.Struct, frozen=True, omit_defaults=True):
    decision: Decision
    calibrated: bool
    model: str
    taxonomy: str
    labels: tuple[ScoredLabel, ...]
    reason: Reason | None = None
    """Why the task abstained."""


class Prediction(msgspec.Struct, frozen=True, tag="prediction", omit_defaults=True):
    """A task's answer. The ten likeliest labels are there even if it abstains."""

    tag: Tag
    candidates: tuple[Candidate, ...]
    sketch: bytes | None = None
    """A compact sketch of the text's embedding, if the model made one."""


class FoundEntity(msgspec.Struct, frozen=True):
    id: str
    name: str
    type: EntityType
    linked: bool
    spans: tuple[tuple[int, int], ...]
    """The start and end of each mention, in code points of the text as it was given."""


class EntityResult(msgspec.Struct, frozen=True, tag="entities", omit_defaults=True):
    """An entity model's answer, in the order of first mention."""

    entities: tuple[FoundEntity, ...]
    recognition: str | None = None
    """What NER found. Given back with the same text, it spares a later version from NER."""


class Embedding(msgspec.Struct, frozen=True, tag="embedding"):
    vector: bytes
    """A unit vector, in little-endian float16."""


class Failure(msgspec.Struct, frozen=True, tag="failure"):
    """This text alone made the model fail. The rest of its batch is answered."""

    error: str


Result = Prediction | EntityResult | Embedding | Failure
