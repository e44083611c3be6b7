"""Defines what is kept of a visitor, and computes their profile from it.

Both depend only on the set of messages, so no order and no repeat can change a profile.
"""

from collections import Counter
from collections.abc import Sequence
from datetime import date, datetime, timedelta

import msgspec

from tagwell_streams.events import Interest, Profile, ReadPage
from tagwell_streams.messages import Form, Read

MAX_READS = 300
MAX_FORMS = 20
MAX_INTERESTS = 50
MAX_READ_AGE = timedelta(weeks=26)
"""A read is dropped once it is this much older than the visitor's latest."""
BOT_PAGES_PER_DAY = 200


class Visitor(msgspec.Struct):
    """A bounded set of one visitor's reads and registrations."""

    heard: datetime
    """When the worker last had a message of theirs."""
    reads: list[Read] = []
    forms: dict[str, Form] = {}
    crawler: bool = False
    rev: int = 0
    published: str = ""
    """The digest of the profile that was last published."""

    def add_reads(self, new_reads: Sequence[Read]) -> None:
        """Merge in new reads. A page counts once a day, with the earliest tags that it had."""
        merged: dict[tuple[date, str], Read] = {}
        for read in (*self.reads, *new_reads):
            key = (read.at.date(), read.url)
            other = merged.get(key)
            if other:
                # A `rev` of 0 means that the page was unknown, so it comes last.
                first = min(read, other, key=lambda each: (not each.rev, each.rev))
                read = msgspec.structs.replace(first, at=min(read.at, other.at))
            merged[key] = read
        latest = sorted(merged.values(), key=lambda read: (read.at, read.url))[-MAX_READS:]
        self.reads = [
            read for read in latest if latest[-1].at.date() - read.at.date() <= MAX_READ_AGE
        ]

    def add_form(self, registration: str, form: Form) -> None:
        """Keep a registration's newest form, and drop old forms that no longer add anything."""
        if registration in self.forms and self.forms[registration].number >= form.number:
            return
        forms = self.forms | {registration: form}
        keys = sorted(forms, key=lambda key: (forms[key].at, key))
        # An old form stays while it is the latest to give some task's label, or the account.
        latest_of_task = {task: key for key in keys for task, ids in forms[key].tags.items() if ids}
        with_account = [key for key in keys if forms[key].account]
        kept = {*latest_of_task.values(), *with_account[-1:], *keys[-MAX_FORMS:]}
        self.forms = {key: forms[key] for key in keys if key in kept}

    def profile(self, key: str, half_life_days: float) -> Profile | None:
        """Compute the profile, without its `id` and `rev`. Returns None if nothing is known."""
        forms = [form for form in self.forms.values() if not form.withdrawn]
        times = [*(read.at for read in self.reads), *(form.at for form in forms)]
        if not times:
            return None
        at = max(times)
        reads_by_day = Counter(read.at.date() for read in self.reads)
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
        weights = [
            0.5 ** ((at.date() - read.at.date()).days / half_life_days) for read in self.reads
        ]
        return Profile(
            id="",
            key=key,
            rev=0,
            at=at,
            bot=False,
            account=next((form.account for form in reversed(forms) if form.account), None),
            tags={task: ids for form in forms for task, ids in sorted(form.tags.items()) if ids},
            topics=_interests([read.topics for read in self.reads], weights),
            entities=_interests([read.entities for read in self.reads], weights),
            reads=tuple(ReadPage(read.url, read.at, read.topics) for read in self.reads),
        )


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
