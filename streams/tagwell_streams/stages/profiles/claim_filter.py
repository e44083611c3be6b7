"""Keeps a visitor's views from telling the people stage the same thing again and again."""

from collections.abc import Sequence
from datetime import timedelta

import msgspec

from tagwell_streams.choices import Choices, latest_choices
from tagwell_streams.messages import Claim

MAX_CLAIMS = 20
REPEAT_INTERVAL = timedelta(hours=1)
"""A repeated choice is passed on this often, which bounds how stale its time can be."""


class SentClaim(msgspec.Struct):
    """A claim as it now stands, and the choices that were passed on.

    It has no user id and no contact fields, since its person may be erased while the visitor stays.
    """

    claim: Claim
    passed_on: Choices


def claims_to_send(
    sent: dict[str, SentClaim], claims: Sequence[Claim], *, contested: bool
) -> list[Claim]:
    """Merge claims into `sent`, and return those that could change a person.

    The time of a repeated choice matters only once the opposite choice has been made too.
    """
    outgoing = []
    for claim in claims:
        known = sent.get(claim.key)
        is_earlier = known and (claim.at < known.claim.at or claim.sent < known.claim.sent)
        if known is None or claim.fields or is_earlier:
            outgoing.append(claim)
            if known is None:
                known = SentClaim(msgspec.structs.replace(claim, user_id=None, fields={}), ())
                sent[claim.key] = known
            known.passed_on = latest_choices(known.passed_on, claim.choices)
        if claim.choices or is_earlier:
            known.claim = msgspec.structs.replace(
                known.claim,
                at=min(claim.at, known.claim.at),
                sent=min(claim.sent, known.claim.sent),
                choices=latest_choices(known.claim.choices, claim.choices),
            )
    for position, (key, known) in enumerate(reversed(list(sent.items()))):
        is_evicted = position >= MAX_CLAIMS
        is_behind = known.claim.choices != known.passed_on
        if is_behind and (contested or is_evicted or _has_news(known)):
            outgoing.append(known.claim)
            known.passed_on = known.claim.choices
        if is_evicted:
            del sent[key]
    return outgoing


def _has_news(known: SentClaim) -> bool:
    """Return whether a claim has a new kind of choice, or one that is much later."""
    if len(known.claim.choices) != len(known.passed_on):
        return True
    pairs = zip(known.claim.choices, known.passed_on, strict=True)
    return any(now.at - before.at >= REPEAT_INTERVAL for now, before in pairs)
