"""What tagging keeps of each record.

The head is small and the body is large, so an unchanged record rewrites only its head, and a sweep
reads only heads.
"""

from datetime import datetime

import msgspec

from tagwell_models.results import FoundEntity, Tag
from tagwell_streams.events import Record
from tagwell_streams.messages import Correction, Order
from tagwell_streams.stages.base import State

HEADS = "head/"


class Inference(msgspec.Struct, frozen=True):
    fingerprint: str
    text: str
    """The digest that a correction of this text is kept under."""
    tag: Tag


class Head(msgspec.Struct, omit_defaults=True):
    rev: int = 0
    at: datetime | None = None
    order: Order | None = None
    """Of the update in force, or a delete. None if no producer has sent either."""
    content: str | None = None
    """The body's digest. None if it is deleted or has not arrived."""
    epoch: int = 0
    """The partition's, when the record was last inferred."""
    inferences: dict[str, Inference] = {}
    entities_fingerprint: str | None = None
    tags: dict[str, Tag] = {}
    """As last published."""
    corrections: dict[str, Correction] = {}
    awaiting_text: list[str] = []
    """Tasks whose correction came before there was a text to keep it with."""
    dated_delete: Order | None = None
    """Of the newest delete that had a time of its own."""
    undated_delete: Order | None = None
    """Of the last delete that had none."""
    fetched: Order | None = None
    """Of the newest page or delete that the fetcher sent."""
    has_versions: bool = False
    """Whether `History` keeps more updates than the body holds."""


class Body(msgspec.Struct, frozen=True):
    record: Record
    entities: tuple[FoundEntity, ...]


def load_head(state: State, key: str) -> Head:
    return state.get(HEADS + key, Head) or Head()


def save_head(state: State, key: str, head: Head) -> None:
    state.put(HEADS + key, head)


def load_body(state: State, key: str) -> Body | None:
    return state.get(f"body/{key}", Body)


def body_bytes(state: State, key: str) -> int:
    return len(state.get(f"body/{key}", msgspec.Raw) or b"")


def save_body(state: State, key: str, body: Body | None) -> None:
    if body is None:
        state.delete(f"body/{key}")
    else:
        state.put(f"body/{key}", body)


def load_recognition(state: State, key: str) -> str | None:
    return state.get(f"recognition/{key}", str)


def save_recognition(state: State, key: str, recognition: str | None) -> None:
    if recognition is None:
        state.delete(f"recognition/{key}")
    else:
        state.put(f"recognition/{key}", recognition)
