"""Finds the people who have read on someone else's device, under their own user id or address.

Those reads get a profile of their own, whose visitor id is among that person's visitors.
"""

from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime

from tagwell_streams.choices import refusals, resolve_consent
from tagwell_streams.intake.email_addresses import stand_in
from tagwell_streams.messages import Guest
from tagwell_streams.stages.people.evidence import Evidence
from tagwell_streams.stages.people.resolution import Group

_END_OF_TIME = datetime.max.replace(tzinfo=UTC)


def guest_visitors(group: Group) -> list[str]:
    """Return the visitor ids of a person's reads on other people's devices."""
    return [stand_in("guest", each.key) for each in group.evidence if _is_guest(each, group)]


def guests_by_visitor(groups: Sequence[Group]) -> dict[str, dict[str, Guest]]:
    """Return each device's readers other than its owner, by the key of their identity."""
    guests: dict[str, dict[str, Guest]] = defaultdict(dict)
    for group in groups:
        for evidence in group.evidence:
            visitor = evidence.identity.visitor
            if visitor and _is_guest(evidence, group):
                profile = stand_in("guest", evidence.key)
                guests[visitor][evidence.key] = Guest(profile, _refused_until(group))
            elif visitor and _names_another_user(evidence, group):
                guests[visitor][evidence.key] = Guest(None)
    return guests


def _is_guest(evidence: Evidence, group: Group) -> bool:
    visitor = evidence.identity.visitor
    return bool(evidence.has_reads and visitor and visitor not in group.values("visitor"))


def _names_another_user(evidence: Evidence, group: Group) -> bool:
    """Return whether a public key gave reads another user id on a trusted user's device."""
    user = evidence.identity.user
    users = [node.value for node in group.nodes if node.kind == "user"]
    return bool(evidence.has_reads and user and users and user not in users)


def _refused_until(group: Group) -> datetime | None:
    if resolve_consent(group.choices).analytics is False:
        return _END_OF_TIME
    times = [choice.at for choice in refusals(group.choices) if choice.purpose == "analytics"]
    return max(times, default=None)
