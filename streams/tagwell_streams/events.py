"""The events that Tagwell publishes.

Their JSON Schemas are made from these classes, so class names and docstrings here are public.
"""

from datetime import datetime
from typing import Annotated, Any, Literal

import msgspec

from tagwell_core.hashing import digest
from tagwell_models.results import EntityType, ScoredLabel, Tag
from tagwell_streams.log import Origin, Output

Record = dict[str, Any]
Change = Literal["gained", "lost"]
TOPIC_TASK = "topics"
"""The task whose labels are what visitors are interested in."""


class Mention(msgspec.Struct, frozen=True):
    """Offsets count code points of the field as `record` holds it."""

    field: str
    start: int
    end: int


class Entity(msgspec.Struct, frozen=True):
    id: str
    name: str
    type: EntityType
    linked: bool


class MentionedEntity(Entity, frozen=True):
    mentions: tuple[Mention, ...]


class Event(msgspec.Struct, frozen=True, tag_field="schema"):
    id: str

    def to(self, stream: str, key: str) -> Output:
        """Encode this event as a message for a stream."""
        return Output(stream, key.encode(), msgspec.json.encode(self))


class RecordEvent(Event, frozen=True):
    key: str
    rev: int
    at: datetime


class Enriched(RecordEvent, frozen=True):
    inferred: bool
    record: Record
    tags: dict[str, Tag]
    entities: tuple[MentionedEntity, ...]


class PageEnriched(Enriched, frozen=True, tag="page.enriched/1"):
    """A page with its main text, tags and entities."""

    language: Annotated[str | None, msgspec.Meta(description="ISO 639-1, or null if unclear")] = (
        None
    )


class CompanyEnriched(Enriched, frozen=True, tag="company.enriched/1"):
    """A company with its tags and the entities in its description."""


class RegistrationEnriched(Enriched, frozen=True, tag="registration.enriched/1"):
    """A form submission with its reference labels and its linked company."""


ENRICHED: dict[str, type[Enriched]] = {
    "pages": PageEnriched,
    "companies": CompanyEnriched,
    "registrations": RegistrationEnriched,
}


class ViewedPage(msgspec.Struct, frozen=True):
    key: str
    rev: int
    title: str | None
    vertical: str | None
    tags: dict[str, Tag]
    entities: tuple[Entity, ...]


class ViewEnriched(RecordEvent, frozen=True, tag="page-view.enriched/1"):
    """A view with its page as it was then. `page` is null if the page is unknown or deleted."""

    inferred: bool
    record: Record
    page: ViewedPage | None


class TopicEvent(RecordEvent, frozen=True, tag="topic.event/1"):
    """A record gained or lost one label of one task."""

    stream: str
    change: Change
    task: str
    label: ScoredLabel
    model: str


class EntityEvent(RecordEvent, frozen=True, tag="entity.event/1"):
    """A record gained or lost one entity."""

    stream: str
    change: Change
    entity: Entity


class Account(msgspec.Struct, frozen=True):
    """The id is a catalogue's, or `name:` and a normalised name, or `domain:` and a domain."""

    id: str
    name: str


class Interest(msgspec.Struct, frozen=True):
    """`score` is the pages read about it, each worth less with age."""

    id: str
    score: float


class ReadPage(msgspec.Struct, frozen=True):
    url: str
    at: datetime
    topics: tuple[str, ...]


class Profile(RecordEvent, frozen=True, tag="profile/1"):
    """A visitor as of `at`, their latest read or registration. A bot's has nothing else."""

    bot: bool
    account: Account | None
    tags: dict[str, tuple[str, ...]]
    topics: tuple[Interest, ...]
    entities: tuple[Interest, ...]
    reads: tuple[ReadPage, ...]


class Surge(Event, frozen=True, tag="surge.event/1"):
    """An account read much more about a topic in the 3 weeks to `at` than in the 12 before."""

    at: datetime
    account: Account
    company: str | None
    topic: str
    topic_name: str
    people: int
    reads: int
    reads_before: int
    expected: float
    p_value: float
    pages: tuple[str, ...]


Cause = Literal["broken_template", "new_subject", "model_worse"]


class Signal(msgspec.Struct, frozen=True):
    """A share of the records, before and now. For `embedding`, how far their mean has moved."""

    name: str
    before: float
    now: float


class DriftEvent(Event, frozen=True, tag="drift.event/1"):
    """A task's live records have changed. `site` is null if it shows only in all sites pooled."""

    at: datetime
    task: str
    site: str | None
    model: str
    cause: Cause
    summary: str
    records: int
    signals: tuple[Signal, ...]
    examples: tuple[str, ...]


class SweepProgress(msgspec.Struct, frozen=True):
    """How far a re-inference sweep has come in one partition."""

    stream: str
    records: int
    stale: int
    at: datetime
    format: int = 1


class TrainingExample(Event, frozen=True, tag="training-example/1"):
    """A correction with its text. `labels` is null if it was withdrawn; the latest `at` counts."""

    at: datetime
    task: str
    key: str | None
    text: str
    labels: tuple[str, ...] | None


class Contact(msgspec.Struct, frozen=True):
    """What is kept of who sent a registration: hashes to forget them by, and a work domain."""

    markers: tuple[str, ...]
    """The hashes of a registration's e-mail addresses and its `user_id`."""
    domain: str | None
    """The domain of the first address that is not a free-mail one."""
    sent: Annotated[datetime, msgspec.Meta(tz=True)]


class DeadLetter(Event, frozen=True, tag="dead-letter/1"):
    """An input that could not be used. `key` and `value` are its original bytes, in base64.

    If a model failed on it, `value` has only the fields that are kept, and `contact` stands for
    a registration's e-mail address.
    """

    at: datetime
    stream: str
    origin: Origin
    cause: str
    key: bytes | None
    value: bytes | None
    truncated: bool
    contact: Contact | None = None
    format: int = 1


def event_id(stream: str, key: str, rev: int, *detail: str) -> str:
    """Derive an event's id from its identity, so that a repeat gets the same id."""
    return digest(stream, key, rev, *detail)
