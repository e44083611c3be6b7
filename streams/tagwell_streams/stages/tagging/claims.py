"""Tells the people stage who made each registration, and what the registration says of them."""

import re
from datetime import datetime

import msgspec

from tagwell_core.hashing import digest
from tagwell_streams.choices import Choices, latest_choices, refusals
from tagwell_streams.events import Contact
from tagwell_streams.intake.consent import choices_of
from tagwell_streams.intake.senders import identity_of
from tagwell_streams.log import Output
from tagwell_streams.messages import Claim, DatedFields, Identity, Order, Submission, Update
from tagwell_streams.stages import erasure
from tagwell_streams.stages.base import State
from tagwell_streams.stages.partitioning import by_record
from tagwell_streams.stages.tagging.consent_history import Answer, latest_answers, standing_refusals

KEY_OWNERS = {"claimed": by_record}
MAX_FORMER_IDENTITIES = 20
_PUBLIC_KEY = re.compile(r"([\w-]+(\.[\w-]+)+|localhost):.+")
"""The collector starts the id of what came with a public key with the site's host."""


class Claimed(msgspec.Struct, omit_defaults=True):
    """What the people stage has been told of one registration."""

    identity: Identity
    sent: datetime
    order: Order | None = None
    """The order of the update that gave the identity."""
    submission: Submission | None = None
    answers: dict[str, list[Answer]] = {}
    """The consent in its updates, by the key of the identity that each gave."""
    choices: Choices = ()
    """The choices that stay with it and can't be corrected."""
    fields: DatedFields = {}
    former: list[Identity] = []
    """The identities that other updates gave."""

    def refusals_on(self, visitor: str | None) -> Choices:
        """Return the standing refusals of the updates that were made on a device."""
        keys = [each.key for each in (self.identity, *self.former) if each.visitor == visitor]
        return latest_choices(*(standing_refusals(self.answers.get(key, ())) for key in keys))


class Claims:
    """Keeps the people stage up to date with one partition's registrations."""

    def __init__(self, state: State) -> None:
        self._state = state
        self._unsent: dict[str, Claim] = {}
        """Claims that leave with their submission, since without it they would join nobody."""
        self._updated_at: dict[str, datetime] = {}
        """The time of each registration's latest update in this batch."""

    def get(self, key: str) -> Claimed | None:
        return self._state.get(f"claimed/{key}", Claimed)

    def add(self, key: str, claimed: Claimed) -> None:
        self._state.put(f"claimed/{key}", claimed)

    def adopt(
        self, key: str, visitor: str | None, contact: Contact | None, order: Order
    ) -> Claimed:
        """Start on a registration that release 1 stored."""
        if visitor and erasure.marked_at(self._state, erasure.nameless(visitor)):
            visitor = None
        public = bool(_PUBLIC_KEY.fullmatch(key))
        sent, _ = order.sending
        claimed = Claimed(_identity(key, visitor, contact, public=public), sent, order)
        self.add(key, claimed)
        return claimed

    def redate(self, key: str, order: Order) -> None:
        """Move the update that gave a registration's identity to its corrected place."""
        claimed = self.get(key)
        if claimed and claimed.order and claimed.order.sending == order.sending:
            claimed.order = order
            self.add(key, claimed)

    def note_update(self, update: Update, *, failed: bool) -> list[Output]:
        """Pass on an update's consent and contact fields, even if it is outdated or has failed.

        A registration belongs to the sender of its latest update that names one, since an update
        need not repeat the address.
        """
        key = update.key
        claim = claim_of(update)
        claimed = self.get(key)
        if failed and claimed is None:
            return [] if claim.identity.registration else [claim.to("people")]
        self._updated_at[key] = max(claim.at, self._updated_at.get(key, claim.at))
        claimed = claimed or Claimed(claim.identity, claim.sent)
        if claim.choices:
            claim = _note_answers(claimed, claim, update)

        is_anonymous = claim.identity.registration is not None
        if is_anonymous:
            claimed.choices = latest_choices(claimed.choices, claim.choices)
        before = claimed.identity
        if not failed and _supersedes(claim.identity, update.order, claimed):
            claimed.identity = claim.identity
            claimed.sent = claim.sent
            claimed.order = update.order
        known = dict.fromkeys([*claimed.former, before, claim.identity])
        claimed.former = [x for x in known if x != claimed.identity][-MAX_FORMER_IDENTITIES:]

        outputs = []
        if is_anonymous:
            claimed.fields = claim.merge_fields(claimed.fields)
        elif failed or claim.identity != claimed.identity:
            outputs.append(claim.to("people"))
        else:
            self._unsent[key] = claim
        if claimed.submission:
            is_moved = before != claimed.identity
            if is_moved:
                outputs.append(_withdrawal(key, before, claimed, updated_at=claim.at))
            outputs += self.submit(key, claimed, claimed.submission, force=is_moved)
        self.add(key, claimed)
        return outputs

    def submit(
        self, key: str, claimed: Claimed, submission: Submission, *, force: bool = False
    ) -> list[Output]:
        """Send what a registration says of its sender, if that has changed."""
        choices = latest_choices(claimed.choices, *map(standing_refusals, claimed.answers.values()))
        submission = msgspec.structs.replace(submission, choices=choices, fields=claimed.fields)
        claim = self._unsent.pop(key, None)
        if submission == claimed.submission and claim is None and not force:
            return []
        claimed.submission = submission
        self.add(key, claimed)
        if claim is None:
            at = claimed.order.at if claimed.order else submission.form.at
            claim = Claim(claimed.identity.key, claimed.identity, at, claimed.sent)
        claim = msgspec.structs.replace(claim, updated_at=self._updated_at.get(key))
        return [msgspec.structs.replace(claim, submissions={digest(key): submission}).to("people")]

    def erase(self, key: str) -> list[Output]:
        """Withdraw an erased registration from everyone whom it has named."""
        claimed = self.get(key)
        if claimed is None:
            return []
        self._state.delete(f"claimed/{key}")
        identities = dict.fromkeys([claimed.identity, *claimed.former])
        return [_withdrawal(key, identity, claimed, erased=True) for identity in identities]


def claim_of(update: Update) -> Claim:
    """Return what a registration's update says of its sender, apart from its tags."""
    record = update.record or {}
    public = update.sender.public
    identity = _identity(update.key, record.get("visitor"), update.contact, public=public)
    stated = record.get("consent", {})
    choices = choices_of(stated, update.order, public=public, dated=not update.undated)
    return Claim.of(identity, update.order, update.sender, choices, linked=False)


def device_refusals(update: Update) -> list[Output]:
    """Pass a failed update's refusals on for its visitor, whom it joins to nobody."""
    claim = claim_of(update)
    identity = Identity(claim.identity.visitor, public=claim.identity.public)
    choices = refusals(claim.choices)
    on_device = Claim(identity.key, identity, claim.at, claim.sent, linked=True, choices=choices)
    return [on_device.to("people")] if choices else []


def _note_answers(claimed: Claimed, claim: Claim, update: Update) -> Claim:
    """Keep an update's consent, and return its claim with the refusals that now stand."""
    given = [Answer(choice, update.order.sending) for choice in claim.choices]
    answers = latest_answers([*claimed.answers.pop(claim.key, []), *given])
    if len(claimed.answers) > MAX_FORMER_IDENTITIES:
        oldest = claimed.answers.pop(next(iter(claimed.answers)))
        claimed.choices = latest_choices(claimed.choices, standing_refusals(oldest))
    claimed.answers[claim.key] = answers
    return msgspec.structs.replace(
        claim,
        choices=tuple(choice for choice in claim.choices if choice.allowed),
        record_refusals={digest(update.key): standing_refusals(answers)},
    )


def _identity(key: str, visitor: str | None, contact: Contact | None, *, public: bool) -> Identity:
    """Return a registration's identifiers. With none, it is a person of its own."""
    identity = identity_of(visitor, contact, public=public)
    if identity.visitor or identity.identifiers:
        return identity
    return Identity(public=public, registration=digest(key))


def _supersedes(identity: Identity, order: Order, claimed: Claimed) -> bool:
    """Return whether an update says better than any before it whose registration this is."""
    if claimed.order is None:
        return True
    if _strength(identity) != _strength(claimed.identity):
        return _strength(identity) > _strength(claimed.identity)
    return claimed.order < order


def _strength(identity: Identity) -> int:
    if identity.identifiers:
        return 2
    return 1 if identity.visitor else 0


def _withdrawal(
    key: str,
    identity: Identity,
    claimed: Claimed,
    *,
    erased: bool = False,
    updated_at: datetime | None = None,
) -> Output:
    submissions: dict[str, Submission | None] = {digest(key): None}
    at = claimed.sent
    claim = Claim(
        identity.key,
        identity,
        at,
        at,
        submissions=submissions,
        erased=erased,
        updated_at=updated_at,
    )
    return claim.to("people")
