"""Erases a whole person, given any one of their identifiers."""

from datetime import UTC, datetime

import msgspec

from tagwell_streams.intake.email_addresses import marker
from tagwell_streams.log import Output
from tagwell_streams.messages import Claim, DropReads, Identity
from tagwell_streams.stages import erasure
from tagwell_streams.stages.base import State
from tagwell_streams.stages.people.evidence import Evidence
from tagwell_streams.stages.people.graph import Graph, markers_in
from tagwell_streams.stages.people.resolution import Group, resolve

_BEGINNING = datetime.min.replace(tzinfo=UTC)


class _ErasedBrowser(msgspec.Struct, frozen=True):
    """Markers of the erased person whom a visitor belonged to, to judge a claim that comes late."""

    user: str | None = None
    addresses: tuple[str, ...] = ()


class Eraser:
    """Erases people during one batch, and keeps them from coming back."""

    def __init__(self, state: State, graph: Graph, now: datetime) -> None:
        self._state = state
        self._graph = graph
        self._now = now
        self._outputs: list[Output] = []
        self._overtaken: set[str] = set()
        self.unpublished: set[str] = set()
        """The ids of the people who were published for evidence that is now erased."""
        self.neighbours: set[str] = set()
        """The keys of the other evidence that was connected to an erased person's."""

    def forget(self, hashed: str) -> None:
        """Erase the person who has this marker. A repeat does nothing."""
        if erasure.marked_at(self._state, hashed) is None:
            erasure.mark(self._state, hashed, self._now)
            if not self._graph.naming(hashed):
                # It may be a visitor whose claims the request has overtaken.
                self._state.put(f"browser/{hashed}", _ErasedBrowser())
            self._erase_holders(hashed)

    def forget_browser(self, visitor: str) -> None:
        """Erase a visitor that a forgotten person used, unless it belongs to someone else."""
        if erasure.marked_at(self._state, erasure.nameless(visitor)):
            return
        groups = self._groups_around(marker(visitor))
        owner = next((group for group in groups if visitor in group.values("visitor")), None)
        if owner is None:
            self._erase_browser(visitor)
        elif not owner.is_identified:
            self._erase(owner, groups)

    def add(self, claim: Claim) -> Evidence | None:
        """Store a claim without what is forgotten. Returns None if it is a forgotten person's."""
        if self._graph.get(claim.key):
            return self._graph.add(claim)
        identity = claim.identity
        if claim.is_withdrawal or erasure.marked_at(self._state, claim.key):
            return None
        marks = {x: erasure.marked_at(self._state, x) for x in markers_in(identity)}
        forgotten = {hashed: time for hashed, time in marks.items() if time}
        # A later claim proves nothing, since anyone could pair the marker with a stranger's id.
        if any(time <= claim.sent for time in forgotten.values()):
            return None
        evidence = self._graph.add(claim)
        # Even a failed or outdated update shows whom the request meant.
        evidence.linked = True
        if identity.visitor:
            self._judge_visitor(claim, evidence, identity.visitor)
        if forgotten:
            self._overtaken.update(forgotten)
        else:
            evidence.linked = claim.linked
        return self._graph.get(claim.key)

    def close(self) -> list[Output]:
        """Erase the people of the claims that a request overtook, and return all the outputs.

        That waits for the end of the batch, whose other claims may show more of them.
        """
        for hashed in sorted(self._overtaken):
            self._erase_holders(hashed)
        return self._outputs

    def _judge_visitor(self, claim: Claim, evidence: Evidence, visitor: str) -> None:
        """Handle new evidence whose visitor may be erased.

        If the request overtook a claim that would have joined the visitor's person, it goes too.
        """
        erased_at = erasure.marked_at(self._state, erasure.nameless(visitor))
        if erased_at is None:
            return
        if not claim.identity.identifiers:
            self._graph.remove(evidence)
            return
        former = self._state.get(f"browser/{marker(visitor)}", _ErasedBrowser)
        if former and claim.sent < erased_at:
            identity = Identity(visitor, former.user, former.addresses, claim.identity.public)
            erased = Evidence("", identity, _BEGINNING, linked=True)
            groups = resolve(self._graph.connected([erased, evidence]))
            [owner] = [group for group in groups if erased in group.evidence]
            if evidence in owner.evidence:
                owner.evidence.remove(erased)
                self._erase(owner, groups)
                return
        self._graph.unlink(marker(visitor))

    def _erase_holders(self, hashed: str) -> None:
        """Erase each person who has a marker. Others who only gave it lose just that."""
        groups = self._groups_around(hashed)
        for group in groups:
            nodes = [marker(x.value) if x.kind == "visitor" else x.value for x in group.nodes]
            if hashed in nodes or any(evidence.key == hashed for evidence in group.evidence):
                self._erase(group, groups)
        self._graph.unlink(hashed)

    def _erase(self, person: Group, groups: list[Group]) -> None:
        """Erase a person, and tell the other stages of each identifier that was theirs alone."""
        others = [each for group in groups if group is not person for each in group.evidence]
        self.neighbours.update(evidence.key for evidence in others)
        # Whoever gave a trusted person's identifier with a public key has no say in this.
        rivals = [x for x in others if x.joins and not (person.trusted and x.identity.public)]
        shared = {hashed for evidence in rivals for hashed in evidence.identity.identifiers}
        own = [hashed for hashed in person.identifiers if hashed not in shared]
        # No identifier leads to these registrations alone.
        unreached = [
            evidence.key
            for evidence in person.evidence
            if evidence.submissions and set(own).isdisjoint(evidence.identity.identifiers)
        ]
        self._drop_guest_reads(person, own)
        for evidence in person.evidence:
            self.unpublished.update(evidence.people)
            self._graph.remove(evidence)
        users = person.values("user")
        former = _ErasedBrowser(users[0] if users else None, tuple(person.values("address")[:1]))
        used_by_others = {evidence.identity.visitor for evidence in others}
        for visitor in person.values("visitor"):
            self._erase_browser(visitor)
            if visitor not in used_by_others and not person.is_unverified:
                self._state.put(f"browser/{marker(visitor)}", former)
        for hashed in [*own, *unreached]:
            if erasure.marked_at(self._state, hashed) is None:
                erasure.mark(self._state, hashed, self._now)
                self._outputs += erasure.forget_marker(hashed, spares_others=True)
        for group in groups:
            is_pending = any(self._graph.get(evidence.key) for evidence in group.evidence)
            if is_pending and any(node.unverified and node.value in own for node in group.nodes):
                self._erase(group, groups)
        for hashed in own:
            self._graph.unlink(hashed)

    def _drop_guest_reads(self, person: Group, identifiers: list[str]) -> None:
        """Delete what a person has read on the devices that stay, since they are someone else's."""
        named = [evidence for hashed in identifiers for evidence in self._graph.naming(hashed)]
        for evidence in [*person.evidence, *named]:
            visitor = evidence.identity.visitor
            if visitor and visitor not in person.values("visitor"):
                self._outputs.append(DropReads(visitor, evidence.key).to("profiles"))

    def _erase_browser(self, visitor: str) -> None:
        hashed = marker(visitor)
        erasure.mark(self._state, erasure.nameless(visitor), self._now)
        self._state.delete(f"told/{hashed}")
        self._graph.unlink(hashed)
        self._outputs += erasure.forget_browser(visitor)

    def _groups_around(self, hashed: str) -> list[Group]:
        return resolve(self._graph.connected(self._graph.naming(hashed)))
