"""The events that Tagwell publishes.

Their JSON Schemas are made from these classes, so class names and docstrings here are public.
"""

from collections.abc import Collection
from datetime import datetime
from typing import Annotated, Any, Literal

import msgspec

from tagwell_core.hashing import digest
from tagwell_models.results import EntityType, ScoredLabel, Tag
from tagwell_streams.log import Origin, Output

Record = dict[str, Any]
Change = Literal["gained", "lost"]
Purpose = Literal["analytics", "marketing"]
TOPIC_TASK = "topics"
"""The task whose labels are what visitors are interested in."""
VIEW = "view"
"""The type of a read that is a page view."""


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


class Account(msgspec.Struct, frozen=True):
    """The company that someone works for.

    The id is `company:` and the company's id, a catalogue's id, `name:` and a normalised name, or
    `domain:` and a domain.
    """

    id: str
    name: str
    company: str | None = None
    """The id of its record on `companies`."""
    matched_by: str | None = None
    """None if the account is only the registrant's own company name or domain."""


class Consent(msgspec.Struct, frozen=True):
    """Each purpose is true if it is allowed, false if it is refused, and null if neither."""

    analytics: bool | None = None
    marketing: bool | None = None

    def allows(self, purpose: Purpose, require_opt_in: Collection[Purpose]) -> bool:
        """Return whether a purpose is allowed. Silence allows it, unless it needs an opt-in."""
        choice: bool | None = getattr(self, purpose)
        return purpose not in require_opt_in if choice is None else choice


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

    account: Account | None = None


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


class InteractionEnriched(ViewEnriched, frozen=True, tag="interaction.enriched/1"):
    """An interaction with its content as it was then. `page` is null if that is unknown."""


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


class Interest(msgspec.Struct, frozen=True):
    """`score` is the pages read about it, each worth less with age."""

    id: str
    score: float


class ReadPage(msgspec.Struct, frozen=True, omit_defaults=True):
    """A page view, or an interaction if it has a `type`."""

    url: str
    at: datetime
    topics: tuple[str, ...]
    type: str = VIEW
    weight: float = 1.0


class Profile(RecordEvent, frozen=True, tag="profile/1"):
    """A visitor as of `at`, their latest read or registration. A bot's has nothing else."""

    bot: bool
    account: Account | None
    tags: dict[str, tuple[str, ...]]
    topics: tuple[Interest, ...]
    entities: tuple[Interest, ...]
    reads: tuple[ReadPage, ...]


class PersonRegistration(msgspec.Struct, frozen=True):
    """One of a person's registrations. `id` is null if it was sent without one."""

    id: str | None
    id_source: str | None
    form: str | None
    at: datetime


class Person(Event, frozen=True, tag="person/1"):
    """The visitors and registrations that are one person. Their reads are in `profiles`.

    `at` is the time of their latest registration, or null if they have none.
    """

    key: str
    at: datetime | None
    visitors: tuple[str, ...]
    user_id: str | None
    registrations: tuple[PersonRegistration, ...]
    account: Account | None
    tags: dict[str, tuple[str, ...]]
    consent: Consent


class PersonDetails(msgspec.Struct, frozen=True):
    """What only the read store may know of a person. It is no event, and no public stream's."""

    markers: tuple[str, ...]
    """The hashes of their e-mail addresses and user id, by which they can be looked up."""
    fields: dict[str, str]
    """The latest value of each field in `audience.contact_fields`."""
    format: int = 1
    acted_at: datetime | None = None
    """When a live registration, login or choice of theirs was last handled."""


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
    """The domain of their first address that is not a free-mail one."""
    sent: Annotated[datetime, msgspec.Meta(tz=True)]
    addresses: tuple[str, ...] | None = None
    """The markers that are the sender's own addresses. Release 1 did not say."""
    user: str | None = None
    """The marker that is their user id."""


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
