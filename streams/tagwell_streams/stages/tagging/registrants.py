"""Who made each registration: it tells their profile, and finds it when they are forgotten."""

from collections.abc import Mapping
from datetime import datetime

import msgspec

from tagwell_core.hashing import digest
from tagwell_core.text import text_key
from tagwell_models.tasks import Task
from tagwell_streams import metrics
from tagwell_streams.events import Account, Contact
from tagwell_streams.intake.contacts import marker
from tagwell_streams.log import Output
from tagwell_streams.messages import Form, Identify, Registered, Update
from tagwell_streams.stages import erasure
from tagwell_streams.stages.base import State
from tagwell_streams.stages.tagging.records import Body, Head, load_body

OWN_WORDS = "message"
MAX_BROWSERS = 100


class _Registrant(msgspec.Struct, omit_defaults=True):
    contact: Contact | None = None
    markers: list[str] = []
    browsers: list[str] = []
    """Each visitor that it has named."""
    visitor: str | None = None
    form: Form | None = None
    """As the visitor's profile was last told."""
    message_hash: str | None = None
    """Of the message whose origin is the key."""


class _Forgotten(msgspec.Struct, frozen=True):
    """Where the counters of a forgotten registration stood, in case its key is used again."""

    rev: int = 0
    next_form: int = 0
    at: datetime | None = None
    """When it was forgotten. An update that was sent earlier is the forgotten person's."""


class Registrants:
    def __init__(self, state: State) -> None:
        self._state = state

    def refuse(self, visitor: str | None, contact: Contact | None) -> list[Output] | None:
        """Return None, unless the sender is forgotten: then, what to publish instead."""
        if self._forgotten_at(visitor, contact) is None:
            return None
        metrics.IGNORED.labels("registrations", "forgotten").inc()
        if not visitor or not contact:
            return []
        # The request overtook this one. For a later one, anyone could pair the address with an id.
        times = filter(None, (erasure.marked_at(self._state, x) for x in contact.markers))
        return erasure.forget_browser(visitor) if any(contact.sent < x for x in times) else []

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
        """Whether another message has the origin that is this registration's key.

        That happens once the input topic has been re-created.
        """
        if update.message_hash is None:
            return False
        if head.order is None:
            return self._forgotten(update.key) is not None
        if stored_hash := self._load(update.key).message_hash:
            return stored_hash != update.message_hash
        # Release 1 kept no hash.
        body = load_body(self._state, update.key)
        return (head.order.at, body and body.record) != (update.order.at, update.record)

    def forgotten_rev(self, key: str) -> int:
        """The last `rev` of a forgotten registration with this key, or 0."""
        forgotten = self._forgotten(key)
        return forgotten.rev if forgotten else 0

    def note(
        self,
        key: str,
        visitor: str | None,
        contact: Contact | None,
        message_hash: str | None = None,
    ) -> None:
        """Index a key by its visitor and its contact, so that `made_by` finds it."""
        known = self._load(key)
        known.contact = contact
        known.message_hash = known.message_hash or message_hash
        self._index(key, known, visitor, contact)

    def note_unapplied(self, update: Update) -> None:
        """Index an outdated or failed update, which still shows whose its key is."""
        visitor = visitor_of(update)
        # With no id of its own, its key could later be given to another person's message.
        if update.message_hash is None and (visitor or update.contact):
            self._index(update.key, self._load(update.key), visitor, update.contact)

    def _index(
        self, key: str, known: _Registrant, visitor: str | None, contact: Contact | None
    ) -> None:
        if visitor and visitor not in known.browsers:
            known.browsers = [*known.browsers, visitor][-MAX_BROWSERS:]
        for hashed in _markers(visitor, contact):
            if hashed not in known.markers:
                known.markers = [*known.markers, hashed]
                self._state.put(f"made/{hashed}/{key}", True)
        self._state.put(f"registrant/{key}", known)

    def identify(self, message: Identify) -> list[Output]:
        """Note whose visitor this is, and give their profile the account of a work address."""
        if (instead := self.refuse(message.visitor, message.contact)) is not None:
            return instead
        if self._load(message.key).visitor:
            return []
        self.note(message.key, message.visitor, message.contact)
        known = self._load(message.key)
        known.visitor = message.visitor
        outputs = []
        if account := _account(None, message.contact):
            known.form = Form(0, message.at, account=account)
            outputs = [Registered(message.visitor, digest(message.key), known.form).to("profiles")]
        self._state.put(f"registrant/{message.key}", known)
        return outputs

    def tell(self, key: str, head: Head, body: Body | None) -> list[Output]:
        """What the visitor's profile has yet to learn of this registration."""
        known, outputs = self._load(key), []
        before, visitor = known.form, body.record.get("visitor") if body else None
        number = self._next_form(key, known)
        if before and known.visitor not in (None, visitor):
            withdrawn = Form(number, before.at, withdrawn=True)
            outputs.append(Registered(str(known.visitor), digest(key), withdrawn).to("profiles"))
            known.form = withdrawn
        if body and visitor and head.order:
            # Sent again without a time of its own, it must not become the visitor's latest.
            at = msgspec.convert(body.record.get("at"), datetime | None)
            at = at or (before.at if before else head.order.at)
            tags = {task: tuple(x.id for x in tag.labels) for task, tag in head.tags.items()}
            form = Form(number, at, tags, _account(body, known.contact))
            if outputs or not before or form != msgspec.structs.replace(before, number=number):
                outputs.append(Registered(visitor, digest(key), form).to("profiles"))
                known.form = form
        if outputs:
            known.visitor = visitor
            self._state.put(f"registrant/{key}", known)
        return outputs

    def made_by(self, hashed: str, limit: int) -> list[str]:
        prefix = f"made/{hashed}/"
        return [key.removeprefix(prefix) for key in self._state.keys(prefix, limit=limit)]

    def keep_hashes(self, key: str, rev: int, body: Body, tasks: Mapping[str, Task]) -> Output:
        """Keep a forgotten registration's counters, and name its training examples, by hash."""
        # One number is left for the form's withdrawal.
        next_form = self._next_form(key, self._load(key)) + 1
        self._state.put(_forgotten_key(key), _Forgotten(rev, next_form))
        own = {n: x.render(body.record) for n, x in tasks.items() if OWN_WORDS in x.fields}
        erased = erasure.Erased(digest(key), {n: text_key(x) for n, x in own.items() if x})
        return Output(erasure.ERASED, erased.record.encode(), msgspec.json.encode(erased))

    def erase(self, key: str, hashed: str, now: datetime) -> list[Output]:
        """Drop a key from the index, and pass the request on to the visitors that it named."""
        known = self._load(key)
        for other in known.markers:
            self._state.delete(f"made/{other}/{key}")
        self._state.delete(f"registrant/{key}")
        forgotten = self._forgotten(key) or _Forgotten()
        self._state.put(_forgotten_key(key), msgspec.structs.replace(forgotten, at=now))
        outputs = []
        if not any(hashed in _markers(x, None) for x in known.browsers):
            outputs += [x for visitor in known.browsers for x in erasure.forget_browser(visitor)]
        elif known.visitor and known.form and hashed not in _markers(known.visitor, None):
            withdrawn = Form(known.form.number + 1, known.form.at, withdrawn=True)
            outputs.append(Registered(known.visitor, digest(key), withdrawn).to("profiles"))
        return outputs

    def _next_form(self, key: str, known: _Registrant) -> int:
        if known.form:
            return known.form.number + 1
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
    if visitor is None:
        return list(contact.markers) if contact else []
    return [marker(visitor), *(contact.markers if contact else [erasure.nameless(visitor)])]


def _account(body: Body | None, contact: Contact | None) -> Account | None:
    if body and body.entities:
        return Account(body.entities[0].id, body.entities[0].name)
    domain = contact.domain if contact else None
    return Account(f"domain:{domain}", domain) if domain else None
