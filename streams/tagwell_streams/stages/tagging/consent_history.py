"""Decides which of one registration's refusals stand, once its corrections are applied.

The result depends only on the set of updates, in whatever order they arrive.
"""

from collections.abc import Sequence
from datetime import datetime

import msgspec

from tagwell_streams.choices import Choice, Choices
from tagwell_streams.log import Origin


class Answer(msgspec.Struct, frozen=True, array_like=True, order=True):
    """A choice in one of a registration's updates, and when that update was sent."""

    choice: Choice
    sending: tuple[datetime, Origin]


def latest_answers(answers: Sequence[Answer]) -> list[Answer]:
    """Keep the latest answer of each kind."""
    latest = {(x.choice.purpose, x.choice.allowed, x.choice.dated): x for x in sorted(answers)}
    return list(latest.values())


def standing_refusals(answers: Sequence[Answer]) -> Choices:
    """Return the refusals that no later update has corrected."""
    return tuple(
        answer.choice
        for answer in answers
        if not answer.choice.allowed and not any(_corrects(other, answer) for other in answers)
    )


def _corrects(answer: Answer, refusal: Answer) -> bool:
    """Return whether an answer gives a refusal its missing time, or is a yes in its place."""
    new = answer.choice
    old = refusal.choice
    if new.purpose != old.purpose or answer.sending <= refusal.sending:
        return False
    if not new.allowed:
        return new.dated and not old.dated
    if old.dated:
        return new.dated and new.at == old.at
    return not new.dated
