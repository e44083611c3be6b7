"""Folds the claims about one identity into what the people stage keeps of them."""

from collections.abc import Collection
from datetime import datetime

import msgspec

from tagwell_streams.choices import Choices, latest_choices
from tagwell_streams.messages import Claim, DatedFields, Identity, Submission
from tagwell_streams.stages.profiles.device_consent import MAX_CORRECTABLE_RECORDS
from tagwell_streams.stages.profiles.visitor import forms_to_keep

MAX_SUBMISSIONS = 100


class Evidence(msgspec.Struct, omit_defaults=True):
    """All that is known about one combination of identifiers. No order of claims changes it."""

    key: str
    identity: Identity
    """The identifiers, without those that are forgotten or are shared too widely."""
    since: datetime
    linked: bool = False
    user_id: str | None = None
    fields: DatedFields = {}
    choices: Choices = ()
    submissions: dict[str, Submission] = {}
    people: list[str] = []
    """The ids of the people who were last published for it or for its visitor."""
    sent: datetime | None = None
    """When its first claim was sent."""
    record_refusals: dict[str, Choices] = {}
    """The refusals that a correction of their record may still replace."""
    has_reads: bool = False

    @property
    def first_sent(self) -> datetime:
        return self.sent or self.since

    @property
    def joins(self) -> bool:
        """Whether the identifiers still belong together. A replaced registration's do not."""
        return self.linked or bool(self.submissions)

    @property
    def all_choices(self) -> Choices:
        """The choices that came with these identifiers, and those of their registrations."""
        submitted = (each.choices for each in self.submissions.values())
        return latest_choices(self.choices, *self.record_refusals.values(), *submitted)

    def add(self, claim: Claim) -> None:
        """Merge in a claim."""
        if claim.is_withdrawal:
            self._withdraw(claim)
            return
        self.sent = min(self.first_sent, claim.sent)
        self.since = min(self.since, claim.at)
        self.has_reads |= claim.has_read
        self.linked |= claim.linked
        self.user_id = self.user_id or claim.user_id
        self.choices = latest_choices(self.choices, claim.choices)
        self._replace_refusals(claim.record_refusals)
        self.fields = claim.merge_fields(self.fields)
        self.submissions |= {key: given for key, given in claim.submissions.items() if given}
        if len(self.submissions) > MAX_SUBMISSIONS:
            forms = {key: submission.form for key, submission in self.submissions.items()}
            kept = forms_to_keep(forms, MAX_SUBMISSIONS)
            self.submissions = {key: self.submissions[key] for key in kept}

    def keep_fields(self, listed: Collection[str]) -> bool:
        """Delete the contact fields that are not listed. Returns whether there were any."""
        stored = [self.fields, *(submission.fields for submission in self.submissions.values())]
        unlisted = [(fields, name) for fields in stored for name in fields if name not in listed]
        for fields, name in unlisted:
            del fields[name]
        return bool(unlisted)

    def drop_identifier(self, hashed: str) -> None:
        """Stop counting a user id or an address as one of its identifiers."""
        identity = self.identity
        self.identity = msgspec.structs.replace(
            identity,
            user=None if identity.user == hashed else identity.user,
            addresses=tuple(address for address in identity.addresses if address != hashed),
            possible_user=None if identity.possible_user == hashed else identity.possible_user,
        )
        if self.identity.user is None:
            self.user_id = None

    def drop_visitor(self) -> None:
        """Stop counting the visitor as one of its identifiers."""
        self.identity = msgspec.structs.replace(self.identity, visitor=None)

    def _replace_refusals(self, given: dict[str, Choices]) -> None:
        """Store records' refusals. Those of the oldest records become final."""
        merged = self.record_refusals | given
        self.record_refusals = {key: choices for key, choices in merged.items() if choices}
        for key in list(self.record_refusals)[:-MAX_CORRECTABLE_RECORDS]:
            self.choices = latest_choices(self.choices, self.record_refusals.pop(key))

    def _withdraw(self, claim: Claim) -> None:
        """Drop registrations. If they are erased, so are contact fields that may be theirs."""
        withdrawn = [self.submissions.pop(key, None) for key in claim.submissions]
        if claim.erased and (any(withdrawn) or not self.joins):
            self.fields = {}
            self.user_id = self.user_id if self.joins else None
