"""Defines the messages that intake and the stages send each other on the internal streams.

The name of each `Keyed` class is stored in its messages as their tag, so it must not change.
"""

from datetime import UTC, datetime, timedelta
from typing import Literal

import msgspec

from tagwell_core.errors import check_format
from tagwell_core.hashing import digest
from tagwell_models.results import ScoredLabel
from tagwell_streams.choices import Choices
from tagwell_streams.events import VIEW, Account, Contact, PersonRegistration, Record, ViewedPage
from tagwell_streams.log import Origin, Output, Route
from tagwell_streams.topics import internal

FORMAT = 1
MAX_AHEAD = timedelta(hours=24)
"""How far ahead a stated time may be. It allows for a local time written without its zone."""
DatedFields = dict[str, tuple[datetime, str]]
"""Each contact field's latest value, with its time."""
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


class Sender(msgspec.Struct, frozen=True, omit_defaults=True):
    """What an input says of its person that no record keeps."""

    public: bool = False
    """Whether it came with a public write key."""
    user_id: str | None = None
    fields: dict[str, str] = {}
    """The values of the fields in `audience.contact_fields`."""


class Identity(msgspec.Struct, frozen=True, omit_defaults=True):
    """The identifiers that came together in one input. A user id and an address are markers."""

    visitor: str | None = None
    user: str | None = None
    addresses: tuple[str, ...] = ()
    public: bool = False
    alias: bool = False
    """Whether the visitor may also be a former user id of this user."""
    possible_user: str | None = None
    """A marker that release 1 stored, which is either a user id or an address."""
    registration: str | None = None
    """The digest of a registration's key, if nothing else identifies its sender."""

    @property
    def key(self) -> str:
        """A hash of all of it. It is also the marker of the registrations that gave just this."""
        return digest("identity", msgspec.json.encode(self))

    @property
    def identifiers(self) -> list[str]:
        """The markers of the user id and the addresses."""
        return list(dict.fromkeys(filter(None, [self.user, *self.addresses, self.possible_user])))


class Form(msgspec.Struct, frozen=True, omit_defaults=True):
    """What one registration says of its sender."""

    number: int
    """Rises with each change."""
    at: datetime
    tags: dict[str, tuple[str, ...]] = {}
    account: Account | None = None
    withdrawn: bool = False
    """The registration now names another visitor."""
    public: bool = False


class Submission(msgspec.Struct, frozen=True, omit_defaults=True):
    """A registration, or an `identify` call, as the people stage keeps it."""

    form: Form
    registration: PersonRegistration | None = None
    choices: Choices = ()
    """The choices that stay with the registration if it comes to name someone else."""
    fields: DatedFields = {}
    """The contact fields of its updates that named nobody."""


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
    """A delete or a registration with no time. Such a delete beats all that was sent before it."""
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
    sender: Sender = Sender()


class Claim(Keyed, frozen=True, omit_defaults=True):
    """Tells the people stage what is known of an identity. The key is that identity's."""

    identity: Identity
    at: datetime
    sent: datetime
    linked: bool = False
    """Whether the identifiers belong together for good, and not only while a registration does."""
    user_id: str | None = None
    fields: dict[str, str] = {}
    choices: Choices = ()
    submissions: dict[str, Submission | None] = {}
    """They are keyed by the digest of their record's key, and None withdraws one."""
    erased: bool = False
    """The withdrawn registration was erased, so the contact fields go too."""
    record_refusals: dict[str, Choices] = {}
    """The refusals that stand in a record, by its key's digest. They replace its earlier ones."""
    has_read: bool = False
    """Whether it came with a view or an interaction."""
    updated_at: datetime | None = None
    """The time of the update that changed the submissions, or None if it was no update."""

    @property
    def is_withdrawal(self) -> bool:
        return None in self.submissions.values()

    def merge_fields(self, known: DatedFields) -> DatedFields:
        """Return the known contact fields, with those of this claim where it is later."""
        given = {name: (self.at, value) for name, value in self.fields.items()}
        return known | {name: max(x, known.get(name, x)) for name, x in given.items()}

    @classmethod
    def of(
        cls,
        identity: Identity,
        order: Order,
        sender: Sender,
        choices: Choices,
        *,
        linked: bool,
        has_read: bool = False,
    ) -> "Claim":
        """Build the claim that one input makes."""
        sent, _ = order.sending
        return cls(
            identity.key,
            identity,
            order.at,
            sent,
            linked,
            sender.user_id,
            sender.fields,
            choices,
            has_read=has_read,
        )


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
    sender: Sender = Sender()
    choices: Choices = ()
    alias: bool = False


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
    """A page view, or an interaction. The key is the page's, so that both meet in one partition."""

    identity: str
    at: datetime
    record: Record
    origin: str | None = None
    """The origin of a view with no id. In release 1 this alone was its identity."""
    has_waited: bool = False
    """Its hash route is unknown, so it now has the key of its document, and waits no more."""
    claim: Claim | None = None


class ViewHtml(Keyed, frozen=True):
    """The HTML that a view carried, for intake to parse after the view has gone on."""

    order: Order
    html: str
    title: str | None


class PageChange(Keyed, frozen=True):
    """Tells the view join of a page's new revision. `page` is None if it was deleted."""

    rev: int
    page: ViewedPage | None


class Read(msgspec.Struct, frozen=True, array_like=True, omit_defaults=True):
    """One page that a visitor read, with its topics and entities at the time."""

    at: datetime
    url: str
    rev: int = 0
    """The page's revision, or 0 if the page was unknown."""
    topics: tuple[str, ...] = ()
    entities: tuple[str, ...] = ()
    type: str = VIEW
    opted_in: bool = False
    """Whether its own event allowed analytics."""
    reader: str | None = None
    """The key of its event's identity, if that had a user id or an address."""


class Visit(Keyed, frozen=True, omit_defaults=True):
    """Tells the profile stage of a read, of who the reader is, or both. The key is the visitor."""

    read: Read | None
    crawler: bool = False
    claim: Claim | None = None


class Registered(Keyed, frozen=True):
    """Tells the profile stage of a registration. The key is the visitor."""

    registration: str
    form: Form
    choices: Choices = ()
    """The refusals that it made on this device, and that no correction has replaced."""


class Guest(msgspec.Struct, frozen=True):
    """Someone who has read, under their own user id or address, on another person's device."""

    profile: str | None
    """The visitor id that their reads are published under, or None if they count for nobody."""
    refused_until: datetime | None = None
    """Their refusal of analytics covers the reads up to this time."""


class PersonChoices(Keyed, frozen=True, omit_defaults=True):
    """Tells the profile stage of the choices of a visitor's person. The key is the visitor."""

    analytics: Choices
    contested: bool
    """Whether the people stage needs the time of every choice that the visitor repeats."""
    guests: dict[str, Guest] = {}
    """The readers who are not that person, by the key of their identity."""


class DropReads(Keyed, frozen=True):
    """Deletes and refuses the reads that came with one identity. The key is the visitor."""

    reader: str


class FindVisitor(Keyed, frozen=True):
    """Asks for the profile that release 1 kept under a user id. The key is that id's marker."""

    at: datetime
    public: bool
    sent: datetime | None = None


class ForgetBrowser(Keyed, frozen=True):
    """Erases a visitor that a forgotten person used, unless it is another person's."""


class Forget(Keyed, frozen=True, omit_defaults=True):
    """Erases a person. The key is their marker, or for the profile stage the visitor."""

    spares_others: bool = False
    """A server's calls have their user id as their visitor. Their forms for others then stay."""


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
    | PersonChoices
    | DropReads
    | FindVisitor
    | Claim
    | Forget
    | ForgetBrowser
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
