"""Decides a person's consent from the choices that they have made.

The result depends only on the set of choices, so no order and no repeat can change it.
"""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import get_args

import msgspec

from tagwell_streams.events import Consent, Purpose

PURPOSES: tuple[Purpose, ...] = get_args(Purpose)


class Choice(msgspec.Struct, frozen=True, array_like=True, order=True, omit_defaults=True):
    """An opt-in or a refusal."""

    purpose: Purpose
    allowed: bool
    public: bool
    """Whether it came with a public write key."""
    at: datetime
    dated: bool = True
    """False if its input had no time, so that `at` is only when that was sent."""


Choices = tuple[Choice, ...]


def latest_choices(*groups: Iterable[Choice]) -> Choices:
    """Merge choices, and keep the latest of each kind. No earlier one can change the consent."""
    ordered = sorted(choice for group in groups for choice in group)
    latest = {(x.purpose, x.allowed, x.public, x.dated): x for x in ordered}
    return tuple(latest.values())


def refusals(choices: Iterable[Choice]) -> Choices:
    """Return the choices that are refusals."""
    return tuple(choice for choice in choices if not choice.allowed)


def is_contested(choices: Iterable[Choice]) -> bool:
    """Return whether a purpose was both allowed and refused, so that the choices' times matter."""
    kinds = {(choice.purpose, choice.allowed) for choice in choices}
    return any((purpose, not allowed) in kinds for purpose, allowed in kinds)


def resolve_consent(choices: Sequence[Choice]) -> Consent:
    """Return the consent that is in force."""
    return Consent(**{purpose: _decide(choices, purpose) for purpose in PURPOSES})


def _decide(choices: Sequence[Choice], purpose: Purpose) -> bool | None:
    """Return the latest choice, where a refusal wins a tie.

    A public key can't reverse a refusal that came with the secret key. An opt-in with no time of
    its own reverses none, since it may be from an old file.
    """
    relevant = [choice for choice in choices if choice.purpose == purpose]
    if refusals(relevant):
        relevant = [choice for choice in relevant if choice.dated or not choice.allowed]
    relevant.sort(key=lambda choice: (choice.at, not choice.allowed))
    trusted = [choice for choice in relevant if not choice.public]
    if trusted and not trusted[-1].allowed:
        return False
    return relevant[-1].allowed if relevant else None
