"""Defines what is kept of a visitor, and computes their profile from it.

Both depend only on the set of messages, so no order and no repeat can change a profile.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import date, datetime, timedelta
from operator import attrgetter

import msgspec

from tagwell_streams.events import VIEW, Account, Interest, Profile, ReadPage
from tagwell_streams.messages import Form, Guest, Read
from tagwell_streams.stages.profiles.claim_filter import SentClaim
from tagwell_streams.stages.profiles.device_consent import DeviceConsent

MAX_READS = 300
MAX_FORMS = 20
MAX_DROPPED_READERS = 200
MAX_INTERESTS = 50
MAX_READ_AGE = timedelta(weeks=26)
"""A read is dropped once it is this much older than the visitor's latest."""
BOT_PAGES_PER_DAY = 200
_read_order = attrgetter("at", "url", "type")


class Visitor(msgspec.Struct, omit_defaults=True):
    """A bounded set of one visitor's reads and registrations."""

    heard: datetime
    """When the worker last had a message of theirs."""
    reads: list[Read] = []
    forms: dict[str, Form] = {}
    crawler: bool = False
    rev: int = 0
    published: str = ""
    """The digest of the profile that was last published."""
    consent: DeviceConsent = msgspec.field(default_factory=DeviceConsent)
    held: list[Read] = []
    """Reads that are not allowed, and wait briefly for an opt-in."""
    claims: dict[str, SentClaim] = {}
    knows_users: bool = False
    """False if release 1 saw this visitor, whose id may then be a user id that nothing links."""
    guests: dict[str, Guest] = {}
    guests_published: dict[str, str] = {}
    """The digest of each guest's profile, by its visitor id."""
    dropped_readers: list[str] = []
    """The identities whose reads are not kept, such as a forgotten guest's."""

    def add_reads(self, new_reads: Sequence[Read]) -> None:
        """Merge in new reads. A page counts once a day, type and reader, with its first tags."""
        merged: dict[tuple[date, str, str, str | None], Read] = {}
        for read in (*self.reads, *new_reads):
            key = (read.at.date(), read.url, read.type, read.reader)
            other = merged.get(key)
            if other:
                # A `rev` of 0 means that the page was unknown, so it comes last.
                first = min(read, other, key=lambda each: (not each.rev, each.rev))
                earlier = min(read, other, key=lambda each: (each.at, not each.opted_in))
                read = msgspec.structs.replace(first, at=earlier.at, opted_in=earlier.opted_in)
            merged[key] = read
        latest = sorted(merged.values(), key=_read_order)[-MAX_READS:]
        self.reads = [
            read for read in latest if latest[-1].at.date() - read.at.date() <= MAX_READ_AGE
        ]

    def drop_readers(self, readers: Sequence[str]) -> None:
        """Keep none of the reads that still come with these identities."""
        earlier = [reader for reader in self.dropped_readers if reader not in readers]
        self.dropped_readers = [*earlier, *dict.fromkeys(readers)][-MAX_DROPPED_READERS:]

    def may_keep(self, read: Read) -> bool:
        """Return False if a read's own reader is forgotten, or is a guest who refused it."""
        guest = self.guests.get(read.reader or "")
        if guest and guest.refused_until and read.at <= guest.refused_until:
            return False
        return read.reader not in self.dropped_readers

    def without_guests(self) -> "Visitor":
        """Return the part of this visitor that is the device's owner's."""
        if not self.guests and len({read.reader for read in self.reads}) <= 1:
            return self
        own = (read for read in self.reads if read.reader not in self.guests)
        return self._part(own, self.forms)

    def guest_parts(self) -> dict[str, "Visitor"]:
        """Return each guest's part of this visitor, by the visitor id of their profile."""
        return {
            guest.profile: self._part((x for x in self.reads if x.reader == reader), {})
            for reader, guest in self.guests.items()
            if guest.profile
        }

    def _part(self, reads: Iterable[Read], forms: dict[str, Form]) -> "Visitor":
        """Return a visitor who has one person's reads, so that a page counts once a day."""
        part = Visitor(self.heard, forms=forms, crawler=self.crawler)
        part.add_reads([msgspec.structs.replace(read, reader=None) for read in reads])
        return part

    def add_form(self, registration: str, form: Form) -> bool:
        """Keep a form, and drop old ones that no longer add anything. Returns False if outdated."""
        if registration in self.forms and self.forms[registration].number >= form.number:
            return False
        forms = self.forms | {registration: form}
        self.forms = {key: forms[key] for key in forms_to_keep(forms, MAX_FORMS)}
        return True

    def profile(
        self, key: str, half_life_days: float, weight_of: Callable[[str], float] = lambda _: 1.0
    ) -> Profile | None:
        """Compute the profile, without its `id` and `rev`. Returns None if nothing is known."""
        forms = [form for form in self.forms.values() if not form.withdrawn]
        times = [*(read.at for read in self.reads), *(form.at for form in forms)]
        if not times:
            return None
        at = max(times)
        reads_by_day = Counter(read.at.date() for read in self.reads if read.type == VIEW)
        if self.crawler or max(reads_by_day.values(), default=0) >= BOT_PAGES_PER_DAY:
            return Profile(
                id="",
                key=key,
                rev=0,
                at=at,
                bot=True,
                account=None,
                tags={},
                topics=(),
                entities=(),
                reads=(),
            )
        pages = tuple(
            ReadPage(read.url, read.at, read.topics)
            if read.type == VIEW
            else ReadPage(read.url, read.at, read.topics, read.type, weight_of(read.type))
            for read in self.reads
        )
        weights = [
            page.weight * 0.5 ** ((at.date() - page.at.date()).days / half_life_days)
            for page in pages
        ]
        return Profile(
            id="",
            key=key,
            rev=0,
            at=at,
            bot=False,
            account=latest_account(forms),
            tags=latest_tags(forms),
            topics=_interests([read.topics for read in self.reads], weights),
            entities=_interests([read.entities for read in self.reads], weights),
            reads=pages,
        )


def forms_to_keep(forms: Mapping[str, Form], count: int) -> list[str]:
    """Return the keys of the latest forms, in order, and of older ones that still add something.

    An old form stays while it is the one to give some task's label, or the account.
    """
    keys = sorted(forms, key=lambda key: (not forms[key].public, forms[key].at, key))
    latest_of_task = {task: key for key in keys for task, ids in forms[key].tags.items() if ids}
    with_account = [key for key in keys if forms[key].account]
    kept = {*latest_of_task.values(), *with_account[-1:], *keys[-count:]}
    return sorted(kept, key=lambda key: (forms[key].at, key))


def latest_tags(forms: Sequence[Form]) -> dict[str, tuple[str, ...]]:
    """Return each task's labels from the last form that has any."""
    ranked = _public_first(forms)
    return {task: ids for form in ranked for task, ids in sorted(form.tags.items()) if ids}


def latest_account(forms: Sequence[Form]) -> Account | None:
    """Return the account of the last form that has one."""
    return next((form.account for form in reversed(_public_first(forms)) if form.account), None)


def _public_first(forms: Sequence[Form]) -> list[Form]:
    """Reorder forms, so that what came with a public key overwrites nothing else."""
    return sorted(forms, key=lambda form: not form.public)


def _interests(reads: Sequence[Sequence[str]], weights: Sequence[float]) -> tuple[Interest, ...]:
    """Sum the weights of the reads that have each topic or entity, and return the highest."""
    scores: dict[str, float] = {}
    for names, weight in zip(reads, weights, strict=True):
        for name in names:
            scores[name] = scores.get(name, 0) + weight
    # Most scores are equal, and rounding is slow.
    rounded = {score: round(score, 4) for score in set(scores.values())}
    best = sorted(sorted(scores), key=scores.__getitem__, reverse=True)[:MAX_INTERESTS]
    return tuple([Interest(name, rounded[scores[name]]) for name in best if rounded[scores[name]]])
