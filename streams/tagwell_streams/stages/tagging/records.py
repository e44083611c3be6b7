"""Defines what the tagging stage keeps of each record, and its keys in state.

The head is small and the body is large, so an unchanged record rewrites only its head, and a sweep
reads only heads.
"""

from datetime import datetime

import msgspec

from tagwell_models.results import FoundEntity, Tag
from tagwell_streams.events import Account, Record
from tagwell_streams.messages import Correction, Order
from tagwell_streams.stages.base import State
from tagwell_streams.stages.partitioning import by_record

HEADS = "head/"
BODIES = "body/"
KEY_OWNERS = {"head": by_record, "body": by_record, "recognition": by_record}


class Inference(msgspec.Struct, frozen=True):
    """A model's answer for one task of a record, before any correction."""

    fingerprint: str
    text: str
    """The digest that a correction of this text is kept under."""
    tag: Tag


class Head(msgspec.Struct, omit_defaults=True):
    """A record's revision, tags, corrections and ordering. It outlives a delete."""

    rev: int = 0
    at: datetime | None = None
    order: Order | None = None
    """The order of the update or delete in force. None if no producer has sent either."""
    content: str | None = None
    """The body's digest. None if it is deleted or has not arrived."""
    epoch: int = 0
    """The partition's epoch when the record was last inferred."""
    inferences: dict[str, Inference] = {}
    entities_fingerprint: str | None = None
    tags: dict[str, Tag] = {}
    """The tags that were last published."""
    corrections: dict[str, Correction] = {}
    awaiting_text: list[str] = []
    """Tasks whose correction came before there was a text to keep it with."""
    dated_delete: Order | None = None
    """The order of the newest delete that had a time of its own."""
    undated_delete: Order | None = None
    """The order of the last delete that had none."""
    fetched: Order | None = None
    """The order of the newest page or delete that the fetcher sent."""
    has_versions: bool = False
    """Whether `RecordHistory` keeps more updates than the body holds."""
    moved_delete: bool = False
    """Whether the delete in force came from another key, where it may have removed a duplicate."""
    account: Account | None = None
    """The account that a registration was last published with."""


class Body(msgspec.Struct, frozen=True):
    """A record's fields, and the entities that were found in them."""

    record: Record
    entities: tuple[FoundEntity, ...]


def load_head(state: State, key: str) -> Head:
    """Return a record's head, or an empty one if the record is unknown."""
    return state.get(HEADS + key, Head) or Head()


def save_head(state: State, key: str, head: Head) -> None:
    state.put(HEADS + key, head)


def load_body(state: State, key: str) -> Body | None:
    return state.get(BODIES + key, Body)


def body_bytes(state: State, key: str) -> int:
    return len(state.get(BODIES + key, msgspec.Raw) or b"")


def save_body(state: State, key: str, body: Body | None) -> None:
    if body is None:
        state.delete(BODIES + key)
    else:
        state.put(BODIES + key, body)


def load_recognition(state: State, key: str) -> str | None:
    """Return a record's stored NER spans, which a new catalogue links again without NER."""
    return state.get(f"recognition/{key}", str)


def save_recognition(state: State, key: str, recognition: str | None) -> None:
    if recognition is None:
        state.delete(f"recognition/{key}")
    else:
        state.put(f"recognition/{key}", recognition)
