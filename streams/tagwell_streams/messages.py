"""Defines the messages that intake and the stages send each other on the internal streams.

The name of each `Keyed` class is stored in its messages as their tag, so it must not change.
"""

from datetime import UTC, datetime, timedelta
from typing import Literal

import msgspec

from tagwell_core.errors import check_format
from tagwell_models.results import ScoredLabel
from tagwell_streams.events import Account, Contact, Record, ViewedPage
from tagwell_streams.log import Origin, Output, Route
from tagwell_streams.topics import internal

FORMAT = 1
MAX_AHEAD = timedelta(hours=24)
"""How far ahead a stated time may be. It allows for a local time written without its zone."""
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


class Order(msgspec.Struct, frozen=True, omit_defaults=True):
    """Ranks the updates of a record: by `at`, then by message time, then by origin."""

    at: datetime
    origin: Origin
    sent: datetime | None = None
    """The message's time. Release 1 did not keep it."""

    @property
    def sending(self) -> tuple[datetime, Origin]:
        """A key that sorts messages as they were sent. An unknown time is the earliest possible."""
        return self.sent or max(self.at, _EPOCH) - MAX_AHEAD, self.origin

    def __lt__(self, other: "Order") -> bool:
        return (self.at, self.sending) < (other.at, other.sending)


class Correction(msgspec.Struct, frozen=True):
    """The labels that a person gave, and when."""

    order: Order
    labels: tuple[ScoredLabel, ...] | None
    """None withdraws an earlier correction."""


class Keyed(msgspec.Struct, frozen=True, tag=True):
    """A message for a stage. Its key decides its partition."""

    key: str

    def to(self, stream: str, route: Route = Route.BY_KEY) -> Output:
        """Encode this message for the internal stream of that name."""
        value = msgspec.json.encode((FORMAT, self))
        return Output(internal(stream), self.key.encode(), value, route)


class Update(Keyed, frozen=True, omit_defaults=True):
    """A new version of a page, company or registration, or its delete."""

    order: Order
    record: Record | None
    """None deletes the record."""
    filler: bool = False
    """Whether it is content that a view carried, which only fills in an unknown page."""
    fetched: bool = False
    """A filler that the collector fetched. It replaces anything but a producer's page."""
    contact: Contact | None = None
    undated: bool = False
    """A delete with no time of its own. It beats every update that was sent before it."""
    partial: bool = False
    """The fields that it omits stay, and those that are None are removed."""
    message_hash: str | None = None
    """Set for a registration with no id. It tells apart two messages that have one origin."""
    replay_of: str | None = None
    """The id of the dead letter, if this is a replay."""
    former_key: bool = False
    """A delete of a key that its page may once have had. It does nothing if no page has it."""
    moved: bool = False
    """It was stored under a key that the page no longer has."""


class CopyCorrections(Keyed, frozen=True):
    """Asks for the corrections of the page that release 1 stored here, if it is the new key's."""

    new_key: str
    opening: str
    """The start of the title and text that were sent for the new key."""


class Identify(Keyed, frozen=True):
    """Links a visitor to a person, without being a registration."""

    visitor: str
    at: datetime
    contact: Contact


class CorrectRecord(Keyed, frozen=True):
    """Corrects one task's labels for the record with this key."""

    task: str
    correction: Correction


class CorrectText(Keyed, frozen=True):
    """Corrects every record that has a text. The key is its digest, and each partition gets one."""

    task: str
    correction: Correction


class Refresh(Keyed, frozen=True):
    """Publishes a record again if its corrections now give other tags."""


class SweepStep(Keyed, frozen=True):
    """Runs the next step of a correction sweep."""

    number: int


class Wake(Keyed, frozen=True):
    """Starts a stage's next batch at once, so that a sweep or other postponed work goes on."""


class Series(msgspec.Struct, frozen=True, array_like=True):
    """The observations that are compared with each other over time."""

    task: str
    site: str | None
    """A page's host or a registration's form, else empty. None is the pool of all sites."""
    corrections: bool = False


class Observation(msgspec.Struct, frozen=True, array_like=True):
    """A model's answer for a live record, or whether a correction found it `wrong`."""

    key: str
    model: str
    labels: tuple[str, ...] = ()
    confidence: float = 0
    length: int | None = None
    likeness: int | None = None
    """A MinHash of the text, which near-copies of a page mostly share."""
    sketch: bytes | None = None
    wrong: bool = False


class Observations(Keyed, frozen=True):
    """What one batch of a tagging partition tells the drift stage."""

    partition: str
    number: int
    """Rises with each of the partition's messages, so that a repeat is not counted."""
    series: tuple[tuple[Series, list[Observation]], ...]
    forgotten: tuple[str, ...] = ()
    """The keys of registrations whose observations must go."""


class View(Keyed, frozen=True, omit_defaults=True):
    """A page view. The key is the page's, so that both meet in one partition."""

    identity: str
    at: datetime
    record: Record
    origin: str | None = None
    """The origin of a view with no id. In release 1 this alone was its identity."""
    has_waited: bool = False
    """Its hash route is unknown, so it now has the key of its document, and waits no more."""


class ViewHtml(Keyed, frozen=True):
    """The HTML that a view carried, for intake to parse after the view has gone on."""

    order: Order
    html: str
    title: str | None


class PageChange(Keyed, frozen=True):
    """Tells the view join of a page's new revision. `page` is None if it was deleted."""

    rev: int
    page: ViewedPage | None


class Read(msgspec.Struct, frozen=True, array_like=True):
    """One page that a visitor read, with its topics and entities at the time."""

    at: datetime
    url: str
    rev: int = 0
    """The page's revision, or 0 if the page was unknown."""
    topics: tuple[str, ...] = ()
    entities: tuple[str, ...] = ()


class Visit(Keyed, frozen=True):
    """Tells the profile stage of a read. The key is the visitor."""

    read: Read
    crawler: bool = False


class Form(msgspec.Struct, frozen=True, omit_defaults=True):
    """What one registration says of its visitor."""

    number: int
    """Rises with each change."""
    at: datetime
    tags: dict[str, tuple[str, ...]] = {}
    account: Account | None = None
    withdrawn: bool = False
    """The registration now names another visitor."""


class Registered(Keyed, frozen=True):
    """Tells the profile stage of a registration. The key is the visitor."""

    registration: str
    form: Form


class Forget(Keyed, frozen=True):
    """Erases a person. The key is their marker, or for the profile stage the visitor."""


Internal = (
    Update
    | CopyCorrections
    | Identify
    | CorrectRecord
    | CorrectText
    | Refresh
    | SweepStep
    | Wake
    | View
    | ViewHtml
    | PageChange
    | Observations
    | Visit
    | Registered
    | Forget
)
_decoder = msgspec.json.Decoder(tuple[Literal[1], Internal])


def decode(value: bytes) -> Internal:
    """Decode a value that holds exactly one message."""
    [message] = unpack(value)
    return message


def unpack(value: bytes) -> list[Internal]:
    """Decode every message in a value. On a `packed` stream, each has a line of its own."""
    try:
        return [message for _, message in _decoder.decode_lines(value)]
    except msgspec.ValidationError:
        version, _ = msgspec.json.decode(value.partition(b"\n")[0], type=tuple[int, msgspec.Raw])
        check_format(version, FORMAT, "A message on an internal stream")
        raise
