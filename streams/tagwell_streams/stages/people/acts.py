"""Tells what a person has just done from a backfill or a sweep, for audience events."""

from datetime import datetime

from tagwell_streams.audience_events import LIVE_WINDOW
from tagwell_streams.messages import Claim


def is_live(claim: Claim, now: datetime) -> bool:
    """Return whether a claim comes from a recent registration, login or choice of consent.

    So does an erasure, which may take a registration from someone who stays.
    """
    if claim.erased:
        return True
    if claim.submissions:
        # A sweep or a correction sends a registration again too, but with no update.
        return claim.updated_at is not None and claim.updated_at >= now - LIVE_WINDOW
    return max([claim.at, *(choice.at for choice in claim.choices)]) >= now - LIVE_WINDOW
