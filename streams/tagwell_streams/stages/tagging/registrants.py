"""Tracks who made each registration, to update their profile and to erase it on request."""

from collections.abc import Mapping
from datetime import datetime

import msgspec

from tagwell_core.hashing import digest
from tagwell_core.text import text_key
from tagwell_models.tasks import Task
from tagwell_streams import metrics
from tagwell_streams.events import Account, Contact
from tagwell_streams.intake.email_addresses import marker
from tagwell_streams.log import Output
from tagwell_streams.messages import Form, Identify, Registered, Update
from tagwell_streams.stages import erasure
from tagwell_streams.stages.base import State
from tagwell_streams.stages.partitioning import KeyOwner, by_record
from tagwell_streams.stages.tagging.records import Body, Head, load_body

FREE_TEXT_FIELD = "message"
"""The field that holds a person's own words."""
MAX_BROWSERS = 100
KEY_OWNERS: dict[str, KeyOwner] = {
    "registrant": by_record,
    "made": lambda rest, _value: rest.partition("/")[2],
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
    message_hash: str | None = None
    """The hash of the message whose origin is the key."""


class _Forgotten(msgspec.Struct, frozen=True):
    """Where the counters of a forgotten registration stood, in case its key is used again."""

    rev: int = 0
    next_form: int = 0
    at: datetime | None = None
    """When it was forgotten. An update that was sent earlier is the forgotten person's."""


class Registrants:
    """Indexes one partition's registrations by the people who made them."""

    def __init__(self, state: State) -> None:
        self._state = state

    def refuse(self, visitor: str | None, contact: Contact | None) -> list[Output] | None:
        """Return None unless the sender is forgotten, and otherwise what to publish instead."""
        if self._forgotten_at(visitor, contact) is None:
            return None
        metrics.IGNORED.labels("registrations", "forgotten").inc()
        if not visitor or not contact:
            return []
        # If the request overtook this message, its visitor goes too. A later message proves
        # nothing, since anyone could pair the address with a visitor's id.
        forgotten_at = self._forgotten_at(None, contact)
        if forgotten_at and contact.sent < forgotten_at:
            return erasure.forget_browser(visitor)
        return []

    def refuse_update(self, update: Update) -> list[Output] | None:
        """Return None if an update may be stored, or else what to publish instead.

        An update need not repeat its sender's address. So once a key is known to be a forgotten
        person's, each of its updates that was sent before they were forgotten is dropped.
        """
        sent, _ = update.order.sending
        forgotten = self._forgotten(update.key)
        instead = self.refuse(visitor_of(update), update.contact)
        if instead is None:
            if forgotten and forgotten.at and sent < forgotten.at:
                metrics.IGNORED.labels("registrations", "forgotten").inc()
                return []
        elif forgotten is None and update.message_hash is None:
            forgotten_at = self._forgotten_at(visitor_of(update), update.contact)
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

    def forgotten_rev(self, key: str) -> int:
        """Return the last `rev` of a forgotten registration with this key, or 0."""
        forgotten = self._forgotten(key)
        return forgotten.rev if forgotten else 0

    def index_sender(
        self,
        key: str,
        visitor: str | None,
        contact: Contact | None,
        message_hash: str | None = None,
    ) -> None:
        """Index a key by its visitor and its contact, so that `keys_of` finds it."""
        registrant = self._load(key)
        registrant.contact = contact
        registrant.message_hash = registrant.message_hash or message_hash
        self._save_indexed(key, registrant, visitor, contact)

    def index_unapplied(self, update: Update) -> None:
        """Index an outdated or failed update, which still shows whose its key is."""
        visitor = visitor_of(update)
        # With no id of its own, its key could later be given to another person's message.
        if update.message_hash is None and (visitor or update.contact):
            self._save_indexed(update.key, self._load(update.key), visitor, update.contact)

    def _save_indexed(
        self, key: str, registrant: _Registrant, visitor: str | None, contact: Contact | None
    ) -> None:
        if visitor and visitor not in registrant.browsers:
            registrant.browsers = [*registrant.browsers, visitor][-MAX_BROWSERS:]
        for hashed in _markers(visitor, contact):
            if hashed not in registrant.markers:
                registrant.markers = [*registrant.markers, hashed]
                self._state.put(f"made/{hashed}/{key}", True)
        self._state.put(f"registrant/{key}", registrant)

    def identify(self, message: Identify) -> list[Output]:
        """Note whose visitor this is, and give their profile the account of a work address."""
        instead = self.refuse(message.visitor, message.contact)
        if instead is not None:
            return instead
        if self._load(message.key).visitor:
            return []
        self.index_sender(message.key, message.visitor, message.contact)
        registrant = self._load(message.key)
        registrant.visitor = message.visitor
        outputs = []
        account = _account(None, message.contact)
        if account:
            registrant.form = Form(0, message.at, account=account)
            outputs = [
                Registered(message.visitor, digest(message.key), registrant.form).to("profiles")
            ]
        self._state.put(f"registrant/{message.key}", registrant)
        return outputs

    def profile_updates(self, key: str, head: Head, body: Body | None) -> list[Output]:
        """Return the messages that bring visitors' profiles up to date with a registration."""
        registrant = self._load(key)
        before = registrant.form
        visitor = body.record.get("visitor") if body else None
        outputs = []
        number = self._next_form(key, registrant)
        if before and registrant.visitor not in (None, visitor):
            withdrawn = Form(number, before.at, withdrawn=True)
            outputs.append(
                Registered(str(registrant.visitor), digest(key), withdrawn).to("profiles")
            )
            registrant.form = withdrawn
        if body and visitor and head.order:
            # Sent again without a time of its own, it must not become the visitor's latest.
            at = msgspec.convert(body.record.get("at"), datetime | None)
            at = at or (before.at if before else head.order.at)
            tags = {
                task: tuple(label.id for label in tag.labels) for task, tag in head.tags.items()
            }
            form = Form(number, at, tags, _account(body, registrant.contact))
            if outputs or not before or form != msgspec.structs.replace(before, number=number):
                outputs.append(Registered(visitor, digest(key), form).to("profiles"))
                registrant.form = form
        if outputs:
            registrant.visitor = visitor
            self._state.put(f"registrant/{key}", registrant)
        return outputs

    def keys_of(self, hashed: str, limit: int) -> list[str]:
        """Return the first `limit` keys that are indexed under a person's marker."""
        prefix = f"made/{hashed}/"
        return [key.removeprefix(prefix) for key in self._state.keys(prefix, limit=limit)]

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
        """Drop a key from the index, and pass the request on to the visitors that it named."""
        registrant = self._load(key)
        for other in registrant.markers:
            self._state.delete(f"made/{other}/{key}")
        self._state.delete(f"registrant/{key}")
        forgotten = self._forgotten(key) or _Forgotten()
        self._state.put(_forgotten_key(key), msgspec.structs.replace(forgotten, at=now))
        outputs = []
        by_visitor = any(hashed in _markers(visitor, None) for visitor in registrant.browsers)
        if not by_visitor:
            for visitor in registrant.browsers:
                outputs += erasure.forget_browser(visitor)
        elif (
            registrant.visitor
            and registrant.form
            and hashed not in _markers(registrant.visitor, None)
        ):
            withdrawn = Form(registrant.form.number + 1, registrant.form.at, withdrawn=True)
            outputs.append(Registered(registrant.visitor, digest(key), withdrawn).to("profiles"))
        return outputs

    def _next_form(self, key: str, registrant: _Registrant) -> int:
        if registrant.form:
            return registrant.form.number + 1
        forgotten = self._forgotten(key)
        return forgotten.next_form if forgotten else 0

    def _forgotten_at(self, visitor: str | None, contact: Contact | None) -> datetime | None:
        """Return when this sender was last forgotten, or None if they never were."""
        times = (erasure.marked_at(self._state, hashed) for hashed in _markers(visitor, contact))
        return max(filter(None, times), default=None)

    def _forgotten(self, key: str) -> _Forgotten | None:
        return self._state.get(_forgotten_key(key), _Forgotten)

    def _load(self, key: str) -> _Registrant:
        return self._state.get(f"registrant/{key}", _Registrant) or _Registrant()


def visitor_of(update: Update) -> str | None:
    return (update.record or {}).get("visitor")


def _forgotten_key(key: str) -> str:
    # The key may itself be an e-mail address.
    return f"forgotten/key/{digest(key)}"


def _markers(visitor: str | None, contact: Contact | None) -> list[str]:
    """Return the markers under which a sender can be forgotten."""
    if visitor is None:
        return list(contact.markers) if contact else []
    return [marker(visitor), *(contact.markers if contact else [erasure.nameless(visitor)])]


def _account(body: Body | None, contact: Contact | None) -> Account | None:
    """Return the company that a registration names, or else that of its work address."""
    if body and body.entities:
        return Account(body.entities[0].id, body.entities[0].name)
    domain = contact.domain if contact else None
    return Account(f"domain:{domain}", domain) if domain else None
