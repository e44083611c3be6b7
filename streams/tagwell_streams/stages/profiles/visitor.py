"""What is kept of a visitor, and the profile that follows from it.

Both depend only on the set of messages, so no order and no repeat can change a profile.
"""

from collections import Counter
from collections.abc import Sequence
from datetime import date, datetime, timedelta

import msgspec

from tagwell_streams.events import Interest, Profile, ReadPage
from tagwell_streams.messages import Form, Read

MAX_READS, MAX_FORMS, MAX_INTERESTS = 300, 20, 50
REMEMBERED = timedelta(weeks=26)
"""Counted back from the visitor's latest read."""
BOT_PAGES_A_DAY = 200


class Visitor(msgspec.Struct):
    heard: datetime
    """When the worker last had a message of theirs."""
    reads: list[Read] = []
    forms: dict[str, Form] = {}
    crawler: bool = False
    rev: int = 0
    published: str = ""

    def read(self, more: Sequence[Read]) -> None:
        """A page counts once a day, with the earliest tags that it was seen with."""
        merged: dict[tuple[date, str], Read] = {}
        for read in (*self.reads, *more):
            if other := merged.get(key := (read.at.date(), read.url)):
                first = min(read, other, key=lambda x: (not x.rev, x.rev))
                read = msgspec.structs.replace(first, at=min(read.at, other.at))
            merged[key] = read
        latest = sorted(merged.values(), key=lambda x: (x.at, x.url))[-MAX_READS:]
        self.reads = [x for x in latest if latest[-1].at.date() - x.at.date() <= REMEMBERED]

    def register(self, registration: str, form: Form) -> None:
        if registration not in self.forms or self.forms[registration].number < form.number:
            forms = (self.forms | {registration: form}).items()
            ordered = sorted(forms, key=lambda x: (x[1].at, x[0]))
            # An old form stays while it is the latest to give some task's label, or the account.
            giving = {task: key for key, x in ordered for task, ids in x.tags.items() if ids}
            accounts = [key for key, x in ordered if x.account]
            kept = {*giving.values(), *accounts[-1:], *(key for key, _ in ordered[-MAX_FORMS:])}
            self.forms = {key: x for key, x in ordered if key in kept}

    def profile(self, key: str, half_life_days: float) -> Profile | None:
        """Without its `id` and `rev`. None if nothing is known of the visitor."""
        forms = [form for form in self.forms.values() if not form.withdrawn]
        if not (times := [*(x.at for x in self.reads), *(x.at for x in forms)]):
            return None
        at, days = max(times), Counter(read.at.date() for read in self.reads)
        if self.crawler or max(days.values(), default=0) >= BOT_PAGES_A_DAY:
            return Profile("", key, 0, at, True, None, {}, (), (), ())
        weights = [0.5 ** ((at.date() - x.at.date()).days / half_life_days) for x in self.reads]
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
            reads=tuple(ReadPage(x.url, x.at, x.topics) for x in self.reads),
        )


def _interests(reads: Sequence[Sequence[str]], weights: Sequence[float]) -> tuple[Interest, ...]:
    scores: dict[str, float] = {}
    for names, weight in zip(reads, weights, strict=True):
        for name in names:
            scores[name] = scores.get(name, 0) + weight
    # Most scores are equal, and rounding is slow.
    rounded = {score: round(score, 4) for score in set(scores.values())}
    best = sorted(sorted(scores), key=scores.__getitem__, reverse=True)[:MAX_INTERESTS]
    return tuple([Interest(name, kept) for name in best if (kept := rounded[scores[name]])])
