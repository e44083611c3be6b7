"""The people stage: resolves claims into people, and publishes each person when they change."""

from collections.abc import Sequence
from datetime import datetime, timedelta

import msgspec

from tagwell_core.hashing import digest
from tagwell_streams.choices import is_contested, latest_choices, refusals
from tagwell_streams.events import Person, PersonDetails, event_id
from tagwell_streams.intake.email_addresses import marker
from tagwell_streams.log import Output, Route
from tagwell_streams.messages import (
    Claim,
    FindVisitor,
    Forget,
    ForgetBrowser,
    Guest,
    Identity,
    Internal,
    PersonChoices,
)
from tagwell_streams.settings import AudienceSettings
from tagwell_streams.stages.base import State
from tagwell_streams.stages.people.acts import is_live
from tagwell_streams.stages.people.evidence import Evidence
from tagwell_streams.stages.people.field_sweep import sweep_unlisted_fields
from tagwell_streams.stages.people.forgetting import Eraser
from tagwell_streams.stages.people.graph import Graph
from tagwell_streams.stages.people.guests import guests_by_visitor
from tagwell_streams.stages.people.person import details_of, person_of
from tagwell_streams.stages.people.resolution import Group, Node, resolve
from tagwell_streams.topics import internal

OUTPUT = "people"
CONTACTS = internal("contacts")


class _Published(msgspec.Struct, frozen=True):
    """The digests of what was last published of a person."""

    rev: int = 0
    event: str = ""
    details: str = ""
    acted_at: datetime | None = None


class PeopleStage:
    """Sees what inputs say of identity and consent, but no reads."""

    input = internal("people")
    batch_bytes = 128 * 1024

    def __init__(self, settings: AudienceSettings) -> None:
        self._settings = settings

    async def process(
        self, messages: Sequence[Internal], state: State, now: datetime
    ) -> list[Output]:
        graph = Graph(state)
        eraser = Eraser(state, graph, now)
        outputs = sweep_unlisted_fields(state, graph, self._settings.contact_fields)
        live: set[str] = set()
        for message in messages:
            match message:
                case Claim() if message.identity != Identity(public=message.identity.public):
                    is_new = graph.get(message.key) is None
                    evidence = eraser.add(message)
                    if evidence:
                        evidence.keep_fields(self._settings.contact_fields)
                    if message.key in graph.changed and is_live(message, now):
                        live.add(message.key)
                    if evidence and is_new:
                        outputs += _find_visitor(evidence)
                case Forget():
                    eraser.forget(message.key)
                case ForgetBrowser():
                    eraser.forget_browser(message.key)
        outputs += eraser.close()
        live |= eraser.neighbours
        outputs += [request.to("profiles") for request in graph.unowned_reads]
        for visitor in sorted({request.key for request in graph.unowned_reads}):
            # With no entry on `people`, the device would take the labels of its last form.
            device = Identity(visitor, public=True)
            eraser.add(Claim(device.key, device, now, now))
        publisher = _Publisher(state, graph, self._settings.contact_fields, eraser.unpublished)
        for component in graph.changed_components():
            publisher.publish(component, live, now)
        outputs += publisher.close()
        graph.save()
        return outputs


class _Publisher:
    """Publishes the people of one batch's changed evidence, and retires those who are gone."""

    def __init__(
        self, state: State, graph: Graph, contact_fields: Sequence[str], former: set[str]
    ) -> None:
        self._state = state
        self._graph = graph
        self._contact_fields = contact_fields
        self._former = set(former)
        self._current: set[str] = set()
        self._outputs: list[Output] = []

    def publish(self, component: Sequence[Evidence], live: set[str], now: datetime) -> None:
        """Resolve connected evidence, and publish each person who has changed.

        `live` has the keys of the evidence that a live claim or an erasure has changed.
        """
        groups = resolve(component)
        owners = {visitor: group for group in groups for visitor in group.values("visitor")}
        shared_visitors = {
            evidence.identity.visitor
            for group in groups
            for evidence in group.evidence
            if evidence.identity.visitor and owners.get(evidence.identity.visitor) is not group
        }
        # A visitor whose registration has moved away keeps an entry, so that consumers see that.
        left_alone = {x: Group([Node("visitor", x)]) for x in sorted(shared_visitors - set(owners))}
        owners |= left_alone

        contested = is_contested(choice for each in component for choice in each.all_choices)
        guests = guests_by_visitor(groups)
        told = set()
        for visitor, owner in sorted(owners.items()):
            if self._tell_visitor(visitor, owner, guests.get(visitor, {}), contested=contested):
                told.add(visitor)

        anyone_acted_at = now if any(each.key in live for each in component) else None
        keys: dict[Group | None, str] = {}
        for group in [*groups, *left_alone.values()]:
            person = person_of(group, shared_visitors)
            if person:
                keys[group] = person.key
                # A choice on a device also decides which of its guests' reads are kept.
                is_affected = any(
                    each.key in live or each.identity.visitor in told for each in group.evidence
                )
                acted_at = anyone_acted_at if is_affected else None
                details = details_of(group, self._contact_fields)
                self._publish_person(person, details, acted_at, anyone_acted_at)
        for group in groups:
            for evidence in group.evidence:
                named = [group, left_alone.get(evidence.identity.visitor or "")]
                self._note_people(evidence, [keys[each] for each in named if each in keys])

    def close(self) -> list[Output]:
        """Return the outputs, with a tombstone for each person who was merged or erased."""
        for key in sorted(self._former - self._current):
            published = self._state.get(f"person/{key}", _Published)
            if published:
                self._state.delete(f"person/{key}")
                self._outputs.append(Output(OUTPUT, key.encode(), None))
                if published.details:
                    self._outputs.append(Output(CONTACTS, key.encode(), None))
        return self._outputs

    def _publish_person(
        self,
        person: Person,
        details: PersonDetails | None,
        acted_at: datetime | None,
        anyone_acted_at: datetime | None,
    ) -> None:
        key = person.key
        self._current.add(key)
        before = self._state.get(f"person/{key}", _Published) or _Published()
        content = digest(msgspec.json.encode(person))
        if content != before.event:
            # Another person's login may have taken their device.
            acted_at = anyone_acted_at
        acted_at = acted_at or before.acted_at
        if acted_at:
            details = msgspec.structs.replace(details or PersonDetails((), {}), acted_at=acted_at)
        encoded_details = msgspec.json.encode(details) if details else None
        after = _Published(
            rev=before.rev + (content != before.event),
            event=content,
            details=digest(encoded_details) if encoded_details else "",
            acted_at=acted_at,
        )
        if after.details != before.details:
            self._outputs.append(Output(CONTACTS, key.encode(), encoded_details))
        if after.event != before.event:
            event = msgspec.structs.replace(person, id=event_id(OUTPUT, key, after.rev, content))
            self._outputs.append(event.to(OUTPUT, key))
        if after != before:
            self._state.put(f"person/{key}", after)

    def _note_people(self, evidence: Evidence, people: list[str]) -> None:
        """Record whom evidence was published as, and delete it if it can never matter again."""
        self._former.update(evidence.people)
        if evidence.identity.registration and not evidence.submissions:
            self._graph.remove(evidence)
        elif people != evidence.people:
            evidence.people = people
            self._graph.changed.add(evidence.key)

    def _tell_visitor(
        self, visitor: str, owner: Group, guests: dict[str, Guest], *, contested: bool
    ) -> bool:
        """Send the profile stage a visitor's choices and guests. Returns False if it has them."""
        choices = latest_choices(owner.choices)
        analytics = tuple(choice for choice in choices if choice.purpose == "analytics")
        if _has_only_own_opt_ins(owner):
            analytics = ()
        message = PersonChoices(visitor, analytics, contested, guests)
        content = digest(msgspec.json.encode(message)) if analytics or contested or guests else None
        key = f"told/{marker(visitor)}"
        if content == self._state.get(key, str):
            return False
        self._outputs.append(message.to("profiles"))
        if content:
            self._state.put(key, content)
        else:
            self._state.delete(key)
        return True


def _has_only_own_opt_ins(group: Group) -> bool:
    """Return whether a person is one visitor whose views allow all, as the profile stage knows."""
    has_forms = any(evidence.submissions for evidence in group.evidence)
    return not (group.is_identified or has_forms or refusals(group.choices))


def _find_visitor(evidence: Evidence) -> list[Output]:
    """Ask whether release 1 kept a profile under a user id, as it did for a server's calls."""
    identity = evidence.identity
    user = identity.user or identity.possible_user
    if user is None:
        return []
    # A moment later, so that the link never gives the person their id.
    at = evidence.since + timedelta.resolution
    request = FindVisitor(user, at, identity.public, evidence.first_sent + timedelta.resolution)
    return [request.to("profiles", Route.EVERY_PARTITION)]
