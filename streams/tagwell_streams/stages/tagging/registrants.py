"""Tracks who made each registration, to update their profile and to erase it on request."""

from collections.abc import Callable, Iterable, Mapping
from datetime import datetime

import msgspec

from tagwell_core.hashing import digest
from tagwell_core.text import text_key
from tagwell_models.tasks import Task
from tagwell_streams import metrics
from tagwell_streams.choices import Choices
from tagwell_streams.events import Account, Contact, PersonRegistration, Record
from tagwell_streams.intake.email_addresses import identify_key, marker
from tagwell_streams.intake.senders import identity_of
from tagwell_streams.log import Origin, Output
from tagwell_streams.messages import (
    Claim,
    Forget,
    ForgetBrowser,
    Form,
    Identify,
    Order,
    Registered,
    Submission,
    Update,
)
from tagwell_streams.stages import erasure
from tagwell_streams.stages.base import State
from tagwell_streams.stages.partitioning import KeyOwner, by_record, every_partition
from tagwell_streams.stages.people.graph import markers_in
from tagwell_streams.stages.tagging.claims import Claimed, Claims, claim_of, device_refusals
from tagwell_streams.stages.tagging.records import Body, Head, load_body, load_head
from tagwell_streams.topics import internal

FREE_TEXT_FIELD = "message"
"""The field that holds a person's own words."""
MAX_BROWSERS = 100
MAX_ADOPTED = 500
"""How many of release 1's registrations one batch passes on to the people stage."""
PREFIX = "registrant/"
ADOPTION = "adoption"
AccountOf = Callable[[str, Body | None, Contact | None], Account | None]
"""Takes a registration's key, its body and its contact. An `identify` call has no body."""
KEY_OWNERS: dict[str, KeyOwner] = {
    "registrant": by_record,
    "made": lambda rest, _value: rest.partition("/")[2],
    ADOPTION: every_partition,
}
"""The index by person has keys of the form `made/MARKER/KEY`."""


class _Registrant(msgspec.Struct, omit_defaults=True):
    """What is known about the sender of one registration."""

    contact: Contact | None = None
    markers: list[str] = []
    browsers: list[str] = []
    """Each visitor that the registration has named."""
    visitor: str | None = None
    form: Form | None = None
    """The form that was last sent to the visitor's profile."""
    refused: Choices = ()
    """The refusals that went with that form."""
    message_hash: str | None = None
    """The hash of the message whose origin is the key."""


class _Forgotten(msgspec.Struct, frozen=True):
    """Where the counters of a forgotten registration stood, in case its key is used again."""

    rev: int = 0
    next_form: int = 0
    at: datetime | None = None
    """When it was forgotten. An update that was sent earlier is the forgotten person's."""


class _Adoption(msgspec.Struct, frozen=True):
    """How far the people stage has been told of the registrations that release 1 stored."""

    after: str | None = None
    done: bool = False


class Registrants:
    """Indexes one partition's registrations by the people who made them."""

    def __init__(self, state: State, account_of: AccountOf) -> None:
        self._state = state
        self._account_of = account_of
        self._claims = Claims(state)

    def contact(self, key: str) -> Contact | None:
        """Return the contact of a registration's latest update."""
        return self._load(key).contact

    def keys(self, after: str | None, limit: int) -> list[str]:
        """Return the next keys of registrations and `identify` calls, in order."""
        found = self._state.keys(PREFIX, None if after is None else PREFIX + after, limit)
        return [key.removeprefix(PREFIX) for key in found]

    def refuse_update(self, update: Update) -> list[Output] | None:
        """Return None if an update may be stored, or else what to publish instead.

        An update need not repeat its sender's address. So once a key is known to be a forgotten
        person's, each of its updates that was sent before they were forgotten is dropped.
        """
        claimed = self._claims.get(update.key) if update.sender.public else None
        if claimed and not claimed.identity.public:
            # An `id_source` that is a site's host gives the same keys as that site's public key.
            metrics.IGNORED.labels("registrations", "forbidden").inc()
            return []
        sent, _ = update.order.sending
        forgotten = self._forgotten(update.key)
        instead = self._refuse(visitor_of(update), update.contact, claim_of(update))
        if instead is None:
            if forgotten and forgotten.at and sent < forgotten.at:
                metrics.IGNORED.labels("registrations", "forgotten").inc()
                return []
        elif forgotten is None and update.message_hash is None:
            forgotten_at = self._forgotten_at(_markers(visitor_of(update), update.contact))
            if forgotten_at and sent < forgotten_at:
                self._state.put(_forgotten_key(update.key), _Forgotten(at=forgotten_at))
        return instead

    def is_key_taken(self, update: Update, head: Head) -> bool:
        """Return whether another message has the origin that is this registration's key.

        That happens once the input topic has been re-created.
        """
        if update.message_hash is None:
            return False
        if head.order is None:
            return self._forgotten(update.key) is not None
        stored_hash = self._load(update.key).message_hash
        if stored_hash:
            return stored_hash != update.message_hash
        # Release 1 kept no hash.
        body = load_body(self._state, update.key)
        return (head.order.at, body and body.record) != (update.order.at, update.record)

    def redate(self, update: Update, head: Head) -> None:
        """Give a stored registration that had no time the time of its repeat, which then applies.

        Otherwise it would count as made when it was sent, and the repeat would be outdated.
        """
        order = head.order
        record = update.record or {}
        if not (order and "at" in record and update.order < order):
            return
        body = load_body(self._state, update.key)
        if body is None or "at" in body.record or update.order.sending < order.sending:
            return
        contact = self.contact(update.key)
        is_same_sender = _markers(None, contact) == _markers(None, update.contact)
        if is_same_sender and _form_fields(body.record) == _form_fields(record):
            head.order = msgspec.structs.replace(order, at=update.order.at)
            self._claims.redate(update.key, head.order)

    def forgotten_rev(self, key: str) -> int:
        """Return the last `rev` of a forgotten registration with this key, or 0."""
        forgotten = self._forgotten(key)
        return forgotten.rev if forgotten else 0

    def index_applied(self, update: Update) -> list[Output]:
        """Index an update that is now in force, and tell the people stage who sent it."""
        outputs = self._adopt(update.key) + self._claims.note_update(update, failed=False)
        registrant = self._load(update.key)
        registrant.contact = update.contact
        registrant.message_hash = registrant.message_hash or update.message_hash
        self._save_indexed(update.key, registrant, visitor_of(update), update.contact)
        return outputs

    def index_unapplied(self, update: Update, *, failed: bool) -> list[Output]:
        """Index an outdated or failed update, which still shows whose its key is."""
        visitor = visitor_of(update)
        contact = update.contact
        outputs = self._adopt(update.key) + self._claims.note_update(update, failed=failed)
        # With no id of its own, its key could later be given to another person's message.
        if update.message_hash is None and (visitor or contact):
            self._save_indexed(update.key, self._load(update.key), visitor, contact)
        if failed and visitor and contact:
            # Forgetting the address must still take the visitor's profile.
            key = f"{identify_key(visitor, contact)}/rejected"
            self._claims.add(key, Claimed(claim_of(update).identity, contact.sent))
            self._save_indexed(key, self._load(key), visitor, contact)
            outputs += device_refusals(update)
        return outputs

    def identify(self, message: Identify) -> list[Output]:
        """Note whose visitor this is, and give their profile the account of a work address."""
        key = message.key
        contact = message.contact
        identity = identity_of(message.visitor, contact, public=message.sender.public)
        identity = msgspec.structs.replace(identity, alias=message.alias)
        order = Order(message.at, Origin("identify", 0, 0), contact.sent)
        claim = Claim.of(identity, order, message.sender, message.choices, linked=True)
        instead = self._refuse(message.visitor, contact, claim)
        if instead is not None:
            return instead
        registrant = self._load(key)
        if key.endswith("/rejected"):
            self._save_indexed(key, registrant, message.visitor, contact)
            return []
        outputs = [claim.to("people")]
        claimed = self._claims.get(key)
        if claimed is None:
            self._claims.add(key, Claimed(identity, contact.sent, order))
            registrant.contact = contact
            registrant.visitor = message.visitor
            self._save_indexed(key, registrant, message.visitor, contact)
        elif claimed.order and message.at < claimed.order.at:
            claimed.order = order
            self._claims.add(key, claimed)
        else:
            return outputs
        return outputs + self.refresh_identified(key)

    def refresh_identified(self, key: str) -> list[Output]:
        """Return the messages that bring the account of an `identify` call up to date."""
        registrant = self._load(key)
        claimed = self._claims.get(key)
        if not (key.startswith("identify/") and claimed and claimed.order and registrant.visitor):
            return []
        account = self._account_of(key, None, registrant.contact)
        before = registrant.form
        if account is None and before is None:
            return []
        form = Form(0, claimed.order.at, account=account, public=claimed.identity.public)
        outputs = self._claims.submit(key, claimed, Submission(form))
        if before is None or form != msgspec.structs.replace(before, number=0):
            registrant.form = msgspec.structs.replace(
                form, number=before.number + 1 if before else 0
            )
            self._state.put(PREFIX + key, registrant)
            outputs.append(
                Registered(registrant.visitor, digest(key), registrant.form).to("profiles")
            )
        return outputs

    def profile_updates(self, key: str, head: Head, body: Body | None) -> list[Output]:
        """Return the messages that bring profiles and people up to date with a registration."""
        if body is None or head.order is None:
            return []
        registrant = self._load(key)
        record = body.record
        claimed = self._claims.get(key) or self._start_claim(key, registrant, body, head.order)
        # Sent again without a time of its own, it must not become the visitor's latest.
        before = claimed.submission.form if claimed.submission else registrant.form
        at = msgspec.convert(record.get("at"), datetime | None)
        at = at or (before.at if before else head.order.at)
        tags = {task: tuple(label.id for label in tag.labels) for task, tag in head.tags.items()}
        account = self._account_of(key, body, registrant.contact)
        form = Form(0, at, tags, account, public=claimed.identity.public)
        listed = PersonRegistration(
            record.get("id"), record.get("id_source"), record.get("form"), at
        )
        outputs = self._claims.submit(key, claimed, Submission(form, listed))
        # An opt-in reaches the profile from the people stage, which knows if it is new and whose.
        visitor = record.get("visitor")
        refused = claimed.refusals_on(visitor)
        return self._tell_profiles(key, registrant, visitor, form, refused) + outputs

    def adopt_released(self) -> tuple[list[Output], bool]:
        """Tell the people stage of some registrations that release 1 stored.

        Also returns whether there may be more.
        """
        adoption = self._state.get(ADOPTION, _Adoption) or _Adoption()
        if adoption.done:
            return [], False
        keys = self.keys(adoption.after, MAX_ADOPTED)
        outputs = [output for key in keys for output in self._adopt(key)]
        has_more = len(keys) == MAX_ADOPTED
        self._state.put(ADOPTION, _Adoption(keys[-1]) if has_more else _Adoption(done=True))
        return outputs, has_more

    def keys_of(self, hashed: str, limit: int) -> list[str]:
        """Return the first `limit` keys that are indexed under a person's marker."""
        prefix = f"made/{hashed}/"
        return [key.removeprefix(prefix) for key in self._state.keys(prefix, limit=limit)]

    def spare_others(self, keys: Iterable[str], hashed: str) -> list[str]:
        """Return the keys to erase. Those that have the marker only as their visitor's are let go.

        They have an address of their own, by which they are erased if they are the same person's.
        """
        to_erase = []
        for key in keys:
            registrant = self._load(key)
            contact = registrant.contact
            is_others = contact and contact.addresses and hashed not in contact.markers
            if is_others and hashed in map(marker, registrant.browsers):
                self._state.delete(f"made/{hashed}/{key}")
            else:
                to_erase.append(key)
        return to_erase

    def record_erasure(self, key: str, rev: int, body: Body, tasks: Mapping[str, Task]) -> Output:
        """Keep a forgotten registration's counters, and name its training examples, by hash."""
        # One number is left for the form's withdrawal.
        next_form = self._next_form(key, self._load(key)) + 1
        self._state.put(_forgotten_key(key), _Forgotten(rev, next_form))
        texts = {}
        for name, task in tasks.items():
            text = task.render(body.record) if FREE_TEXT_FIELD in task.fields else None
            if text:
                texts[name] = text_key(text)
        erased = erasure.Erased(digest(key), texts)
        return Output(erasure.ERASED, erased.record.encode(), msgspec.json.encode(erased))

    def erase(self, key: str, hashed: str, now: datetime) -> list[Output]:
        """Drop a key from the index, and pass the request on to the people stage."""
        # The request must get there first, while the registration still shows whose it was.
        outputs = [Forget(hashed).to("people")]
        outputs += [each for each in self._adopt(key) if each.stream == internal("people")]
        outputs += self._claims.erase(key)
        registrant = self._load(key)
        for other in registrant.markers:
            self._state.delete(f"made/{other}/{key}")
        self._state.delete(PREFIX + key)
        forgotten = self._forgotten(key) or _Forgotten()
        self._state.put(_forgotten_key(key), msgspec.structs.replace(forgotten, at=now))
        if not any(hashed in _markers(visitor, None) for visitor in registrant.browsers):
            outputs += [ForgetBrowser(visitor).to("people") for visitor in registrant.browsers]
        visitor = registrant.visitor
        if visitor and registrant.form and hashed not in _markers(visitor, None):
            withdrawn = Form(self._next_form(key, registrant), registrant.form.at, withdrawn=True)
            outputs.append(Registered(visitor, digest(key), withdrawn).to("profiles"))
        return outputs

    def _refuse(
        self, visitor: str | None, contact: Contact | None, claim: Claim
    ) -> list[Output] | None:
        """Return None unless the sender is forgotten, and otherwise what to publish instead."""
        if not erasure.is_forgotten(self._state, [*_markers(visitor, contact), claim.key]):
            return None
        metrics.IGNORED.labels("registrations", "forgotten").inc()
        link = Claim(claim.key, claim.identity, claim.at, claim.sent, linked=True)
        outputs = erasure.pass_on_if_overtaken(self._state, link, markers_in(claim.identity))
        forgotten_at = self._forgotten_at(_markers(None, contact))
        if visitor and contact and forgotten_at and contact.sent < forgotten_at:
            outputs.append(ForgetBrowser(visitor).to("people"))
        return outputs

    def _adopt(self, key: str) -> list[Output]:
        """Tell the people stage of a registration, if release 1 stored it."""
        body = None if self._claims.get(key) else load_body(self._state, key)
        return self.profile_updates(key, load_head(self._state, key), body) if body else []

    def _start_claim(self, key: str, registrant: _Registrant, body: Body, order: Order) -> Claimed:
        """Work out whose registration release 1 has stored, and index it under that."""
        claimed = self._claims.adopt(key, body.record.get("visitor"), registrant.contact, order)
        self._save_indexed(key, registrant, None, None)
        return claimed

    def _tell_profiles(
        self, key: str, registrant: _Registrant, visitor: str | None, form: Form, choices: Choices
    ) -> list[Output]:
        """Send a form to its visitor if it has changed, and withdraw it from a former visitor."""
        before = registrant.form
        number = self._next_form(key, registrant)
        outputs = []
        if before and registrant.visitor not in (None, visitor):
            registrant.form = Form(number, before.at, withdrawn=True)
            outputs.append(
                Registered(str(registrant.visitor), digest(key), registrant.form).to("profiles")
            )
        is_same = before and form == msgspec.structs.replace(before, number=0)
        if visitor and (outputs or not is_same or choices != registrant.refused):
            registrant.refused = choices
            registrant.form = msgspec.structs.replace(form, number=number)
            outputs.append(
                Registered(visitor, digest(key), registrant.form, choices).to("profiles")
            )
        if outputs:
            registrant.visitor = visitor
            self._state.put(PREFIX + key, registrant)
        return outputs

    def _save_indexed(
        self, key: str, registrant: _Registrant, visitor: str | None, contact: Contact | None
    ) -> None:
        """Save a registrant, and index their key under each marker that `keys_of` may be given."""
        if visitor and visitor not in registrant.browsers:
            registrant.browsers = [*registrant.browsers, visitor][-MAX_BROWSERS:]
        claimed = self._claims.get(key)
        for hashed in [*_markers(visitor, contact), *([claimed.identity.key] if claimed else [])]:
            if hashed not in registrant.markers:
                registrant.markers = [*registrant.markers, hashed]
                self._state.put(f"made/{hashed}/{key}", True)
        self._state.put(PREFIX + key, registrant)

    def _next_form(self, key: str, registrant: _Registrant) -> int:
        if registrant.form:
            return registrant.form.number + 1
        forgotten = self._forgotten(key)
        return forgotten.next_form if forgotten else 0

    def _forgotten_at(self, markers: Iterable[str]) -> datetime | None:
        """Return when one of these markers was last forgotten, or None if none ever was."""
        times = (erasure.marked_at(self._state, hashed) for hashed in markers)
        return max(filter(None, times), default=None)

    def _forgotten(self, key: str) -> _Forgotten | None:
        return self._state.get(_forgotten_key(key), _Forgotten)

    def _load(self, key: str) -> _Registrant:
        return self._state.get(PREFIX + key, _Registrant) or _Registrant()


def visitor_of(update: Update) -> str | None:
    return (update.record or {}).get("visitor")


def _form_fields(record: Record) -> Record:
    return {name: value for name, value in record.items() if name not in ("at", "consent")}


def _forgotten_key(key: str) -> str:
    # The key may itself be an e-mail address.
    return f"forgotten/key/{digest(key)}"


def _markers(visitor: str | None, contact: Contact | None) -> list[str]:
    """Return the markers under which a sender can be forgotten."""
    if visitor is None:
        return list(contact.markers) if contact else []
    return [marker(visitor), *(contact.markers if contact else [erasure.nameless(visitor)])]
