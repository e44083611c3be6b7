"""Builds what is published of one person."""

from collections.abc import Collection, Sequence

from tagwell_streams.choices import resolve_consent
from tagwell_streams.events import Person, PersonDetails
from tagwell_streams.intake.email_addresses import marker
from tagwell_streams.stages.erasure import PERSON_PREFIX
from tagwell_streams.stages.people.evidence import MAX_SUBMISSIONS, Evidence
from tagwell_streams.stages.people.guests import guest_visitors
from tagwell_streams.stages.people.resolution import Group
from tagwell_streams.stages.profiles.visitor import latest_account, latest_tags


def person_of(group: Group, shared_visitors: Collection[str]) -> Person | None:
    """Return a group's event, without its `id`. Returns None if there is nobody to publish."""
    visitors = sorted([*group.values("visitor"), *guest_visitors(group)])
    submissions = sorted(
        (item for evidence in group.evidence for item in evidence.submissions.items()),
        key=lambda item: (item[1].form.at, item[0]),
    )
    forms = [submission.form for _, submission in submissions]
    registrations = [each.registration for _, each in submissions if each.registration]
    if not registrations and not visitors:
        return None
    return Person(
        id="",
        key=_person_id(group, shared_visitors),
        at=registrations[-1].at if registrations else None,
        visitors=tuple(visitors),
        user_id=_user_id(group),
        registrations=tuple(registrations[-MAX_SUBMISSIONS:]),
        account=latest_account(forms),
        tags=latest_tags(forms),
        consent=resolve_consent(group.choices),
    )


def details_of(group: Group, contact_fields: Sequence[str]) -> PersonDetails | None:
    """Return a person's markers and contact fields, or None if they have neither."""
    fields = {}
    evidence = _credible(group)
    given = [each.fields for each in evidence]
    given += [submission.fields for each in evidence for submission in each.submissions.values()]
    for name in contact_fields:
        values = [dated[name] for dated in given if name in dated]
        if values:
            _, fields[name] = max(values)
    if not fields and not group.identifiers:
        return None
    return PersonDetails(tuple(group.identifiers), fields)


def _credible(group: Group) -> list[Evidence]:
    """Return the evidence that may name a person. Nobody gets another's name by claiming it."""
    if group.is_unverified:
        return []
    joining = [evidence for evidence in group.evidence if evidence.joins]
    return [evidence for evidence in joining if not (group.trusted and evidence.identity.public)]


def _user_id(group: Group) -> str | None:
    """Return the user id. Of several that `alias` joined, it is the one that replaced the rest."""
    evidence = _credible(group)
    former = {x.identity.visitor for x in evidence if x.identity.alias}
    known = [x.user_id for x in evidence if x.user_id]
    # Release 1 kept no user id, but may have used it as a visitor's.
    known += [x for x in group.values("visitor") if marker(x) in group.values("user")]
    return min(known, key=lambda user_id: user_id in former, default=None)


def _person_id(group: Group, shared_visitors: Collection[str]) -> str:
    """Name a person after the evidence that was sent first, which no later input can precede.

    If that has a visitor whom nobody else used, it is the visitor's id, which they had before they
    were identified too.
    """
    if not group.evidence:
        [device] = group.values("visitor")
        return PERSON_PREFIX + marker(device) if device.startswith(PERSON_PREFIX) else device
    first = min(group.evidence, key=lambda evidence: evidence.first_sent)
    visitor = first.identity.visitor or PERSON_PREFIX
    is_shared = visitor in shared_visitors and marker(visitor) not in group.values("user")
    is_own = visitor in group.values("visitor") and not is_shared
    if is_own and not visitor.startswith(PERSON_PREFIX):
        return visitor
    return PERSON_PREFIX + first.key
