"""Who made each registration: it tells their profile, and finds it when they are forgotten."""

from collections.abc import Mapping
from datetime import datetime

import msgspec

from tagwell_core.text import digest
from tagwell_models.classifiers.exact_match import text_key
from tagwell_models.tasks import Task
from tagwell_streams.events import Account
from tagwell_streams.intake.contacts import marker
from tagwell_streams.log import Output
from tagwell_streams.messages import Contact, Form, Registered, Update
from tagwell_streams.stages import erasure
from tagwell_streams.stages.base import State
from tagwell_streams.stages.tagging.records import Body, Head

OWN_WORDS = "message"
MOST_BROWSERS = 100


class _Registrant(msgspec.Struct, omit_defaults=True):
    contact: Contact | None = None
    markers: list[str] = []
    browsers: list[str] = []
    """Each visitor that it has named."""
    visitor: str | None = None
    form: Form | None = None
    """As the visitor's profile was last told."""


class Registrants:
    def __init__(self, state: State) -> None:
        self._state = state

    def refuse(self, update: Update) -> list[Output] | None:
        """None unless its sender is forgotten."""
        visitor, contact = (update.record or {}).get("visitor"), update.contact
        if not any(erasure.marked_at(self._state, x) for x in _markers(visitor, contact)):
            return None
        if not visitor or not contact:
            return []
        # The request overtook this one. For a later one, anyone could pair the address with an id.
        times = filter(None, (erasure.marked_at(self._state, x) for x in contact.markers))
        return erasure.forget_browser(visitor) if any(contact.sent < x for x in times) else []

    def note(self, update: Update) -> None:
        known = self._load(update.key)
        known.contact = update.contact
        if (visitor := (update.record or {}).get("visitor")) and visitor not in known.browsers:
            known.browsers = [*known.browsers, visitor][-MOST_BROWSERS:]
        for hashed in _markers(visitor, update.contact):
            if hashed not in known.markers:
                known.markers = [*known.markers, hashed]
                self._state.put(f"made/{hashed}/{update.key}", True)
        self._state.put(f"registrant/{update.key}", known)

    def tell(self, key: str, head: Head, body: Body | None) -> list[Output]:
        """What the visitor's profile has yet to learn of this registration."""
        known, outputs = self._load(key), []
        before, visitor = known.form, body.record.get("visitor") if body else None
        number = before.number + 1 if before else 0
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

    def made_by(self, hashed: str) -> list[str]:
        prefix = f"made/{hashed}/"
        return [key.removeprefix(prefix) for key in self._state.keys(prefix)]

    def erase(self, key: str, hashed: str, body: Body, tasks: Mapping[str, Task]) -> list[Output]:
        known = self._load(key)
        for other in known.markers:
            self._state.delete(f"made/{other}/{key}")
        self._state.delete(f"registrant/{key}")
        own = {n: x.render(body.record) for n, x in tasks.items() if OWN_WORDS in x.fields}
        erased = erasure.Erased(digest(key), {n: text_key(x) for n, x in own.items() if x})
        outputs = [Output(erasure.ERASED, erased.record.encode(), msgspec.json.encode(erased))]
        if not any(hashed in _markers(x, None) for x in known.browsers):
            outputs += [x for visitor in known.browsers for x in erasure.forget_browser(visitor)]
        elif known.visitor and known.form and hashed not in _markers(known.visitor, None):
            withdrawn = Form(known.form.number + 1, known.form.at, withdrawn=True)
            outputs.append(Registered(known.visitor, digest(key), withdrawn).to("profiles"))
        return outputs

    def _load(self, key: str) -> _Registrant:
        return self._state.get(f"registrant/{key}", _Registrant) or _Registrant()


def _markers(visitor: str | None, contact: Contact | None) -> list[str]:
    if visitor is None:
        return list(contact.markers) if contact else []
    return [marker(visitor), *(contact.markers if contact else [erasure.nameless(visitor)])]


def _account(body: Body, contact: Contact | None) -> Account | None:
    if body.entities:
        return Account(body.entities[0].id, body.entities[0].name)
    domain = contact.domain if contact else None
    return Account(f"domain:{domain}", domain) if domain else None
