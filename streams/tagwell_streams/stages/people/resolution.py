"""Groups identifiers into people. It is a pure function of the evidence, in whatever order.

Erasure can't be undone, so each rule prefers two records of one person to one record of two.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import msgspec
from more_itertools import flatten

from tagwell_streams.choices import Choice, refusals, resolve_consent
from tagwell_streams.intake.email_addresses import marker
from tagwell_streams.messages import Identity
from tagwell_streams.stages.people.evidence import Evidence


class Node(NamedTuple):
    """One identifier."""

    kind: Literal["user", "address", "visitor", "registration"]
    value: str
    unverified: bool = False
    """A public key named it, but it belongs to a person whom the secret key identified."""


@dataclass(eq=False)
class Group:
    """One person's identifiers, and the evidence that is about them."""

    nodes: list[Node]
    evidence: list[Evidence] = field(default_factory=list)
    choices: list[Choice] = field(default_factory=list)
    trusted: bool = False
    """Whether the secret key identified them."""

    def values(self, kind: str) -> list[str]:
        """Return their identifiers of one kind, without the unverified ones."""
        return sorted(x.value for x in self.nodes if x.kind == kind and not x.unverified)

    def has(self, kind: str) -> bool:
        return any(node.kind == kind for node in self.nodes)

    @property
    def identifiers(self) -> list[str]:
        """The markers of their own user ids and addresses."""
        return sorted({*self.values("user"), *self.values("address")})

    @property
    def is_identified(self) -> bool:
        return self.has("user") or self.has("address")

    @property
    def is_unverified(self) -> bool:
        return any(node.unverified for node in self.nodes)


def resolve(evidence: Iterable[Evidence]) -> list[Group]:
    """Return the people. Each piece of evidence is in exactly one group, the earliest first."""
    ordered = sorted(evidence, key=lambda each: (each.since, each.key))
    return _Resolver(ordered).resolve()


class _Resolver:
    """Joins what the secret key said, and then what public keys said."""

    def __init__(self, evidence: Sequence[Evidence]) -> None:
        self._evidence = evidence
        self._groups: dict[Node, Group] = {}
        users = _known_users([each.identity for each in evidence])
        self._named = {each.key: _identifier_nodes(each.identity, users) for each in evidence}
        self._claimed = dict(self._named)
        """The identifiers that each piece of evidence may join."""
        self._aliased: set[Node] = set()

    def resolve(self) -> list[Group]:
        joining = [each for each in self._evidence if each.joins]
        trusted = [each for each in joining if not each.identity.public]
        self._join(trusted)
        for group in self._groups.values():
            group.trusted = True
        protected = set(self._groups)
        for each in self._evidence:
            if each.identity.public:
                self._claimed[each.key] = self._unprotected(each, protected)
        self._join([each for each in joining if each.identity.public])

        for each in self._evidence:
            self._place(each)
        groups = list(dict.fromkeys(self._groups.values()))
        for group in groups:
            self._inherit_refusals(group)
        return groups

    def _join(self, evidence: Sequence[Evidence]) -> None:
        """Join the identifiers that came together, and then give each visitor to one person."""
        claiming = [each for each in evidence if self._claimed[each.key]]
        for each in claiming:
            for node in self._claimed[each.key]:
                self._group(node)
        for each in claiming:
            self._join_alias(each)
        # User ids go first, so that an address joins the earliest user id that gave it.
        for each in sorted(claiming, key=lambda each: self._claimed[each.key][0].kind != "user"):
            first, *others = self._claimed[each.key]
            for other in others:
                if not (self._groups[first].has("user") and self._groups[other].has("user")):
                    self._merge(first, other)
        by_visitor: dict[Node, list[Node]] = defaultdict(list)
        for each in claiming:
            if each.identity.visitor:
                by_visitor[_visitor_node(each)].append(self._claimed[each.key][0])
        for visitor, nodes in by_visitor.items():
            if visitor not in self._groups:
                self._assign_visitor(visitor, nodes)

    def _join_alias(self, evidence: Evidence) -> None:
        """Join a former user id to its first successor. Nothing else joins two user ids."""
        identity = evidence.identity
        user = self._claimed[evidence.key][0]
        if not (identity.alias and identity.visitor and user.kind == "user"):
            return
        former = Node("user", marker(identity.visitor))
        group = self._groups.get(former)
        if group and not group.trusted and former != user and former not in self._aliased:
            self._aliased.add(former)
            self._merge(user, former)

    def _assign_visitor(self, visitor: Node, nodes: Sequence[Node]) -> None:
        """Give a visitor to the first who logged in there, or else to the first who registered.

        A device joins a user id and an address only if it has seen nothing else.
        """
        groups = list(dict.fromkeys(self._groups[node] for node in nodes))
        groups.sort(key=lambda group: not group.has("user"))
        owner, *others = groups
        if len(others) == 1 and not owner.has("address") and not others[0].has("user"):
            self._merge(owner.nodes[0], others[0].nodes[0])
        self._merge(owner.nodes[0], visitor)

    def _unprotected(self, evidence: Evidence, protected: set[Node]) -> list[Node]:
        """Return what public evidence may join, which is nobody whom the secret key identified."""
        nodes = self._named[evidence.key]
        as_user = Node("user", marker(evidence.identity.visitor or ""))
        if _visitor_node(evidence) in protected and as_user in protected:
            # A server's call with no browser has its user id as its visitor. Anyone can guess that.
            nodes = list(dict.fromkeys([as_user, *nodes]))
            self._named[evidence.key] = nodes
        elif _visitor_node(evidence) in protected:
            owner = self._groups[_visitor_node(evidence)]
            has_form = any(each.registration for each in evidence.submissions.values())
            # Anything but a form for someone else is simply about the visitor's person.
            if not has_form or any(self._groups.get(node) is owner for node in nodes):
                return []
        return [node._replace(unverified=node in protected) for node in nodes]

    def _place(self, evidence: Evidence) -> None:
        """Give evidence to its person. A refusal also reaches everyone else whom it names."""
        claimed = self._claimed[evidence.key]
        if claimed:
            home = self._group(claimed[0])
        elif evidence.identity.visitor:
            home = self._group(_visitor_node(evidence))
        else:
            home = self._group(Node("registration", evidence.key))
        home.evidence.append(evidence)
        choices = evidence.all_choices
        home.choices += choices
        for node in self._named[evidence.key]:
            self._group(node).choices += refusals(choices)

    def _inherit_refusals(self, group: Group) -> None:
        """Apply a person's standing refusals to whoever says that they are that person."""
        originals = [
            self._groups[x._replace(unverified=False)] for x in group.nodes if x.unverified
        ]
        for original in originals:
            consent = resolve_consent(original.choices)
            for choice in refusals(original.choices):
                if getattr(consent, choice.purpose) is False:
                    group.choices.append(choice)

    def _group(self, node: Node) -> Group:
        if node not in self._groups:
            self._groups[node] = Group([node])
        return self._groups[node]

    def _merge(self, first: Node, second: Node) -> None:
        kept = self._group(first)
        absorbed = self._group(second)
        if kept is absorbed:
            return
        kept.nodes += absorbed.nodes
        for node in absorbed.nodes:
            self._groups[node] = kept


def _visitor_node(evidence: Evidence) -> Node:
    return Node("visitor", evidence.identity.visitor or "")


def _known_users(identities: Sequence[Identity]) -> set[str]:
    """Return the markers that are user ids.

    Release 1 did not say whether a marker is one. It is, if it is also a visitor's id, or if it
    came both alone and after an address.
    """
    users = {identity.user for identity in identities if identity.user}
    unclear = [identity for identity in identities if identity.possible_user]
    if not unclear:
        return users
    alone = flatten(x.identifiers for x in unclear if len(x.identifiers) == 1)
    after_address = {x.identifiers[-1] for x in unclear if len(x.identifiers) > 1}
    visitors = {marker(identity.visitor) for identity in identities if identity.visitor}
    return users | visitors | after_address.intersection(alone)


def _identifier_nodes(identity: Identity, users: set[str]) -> list[Node]:
    """Return an identity's user id and then its addresses."""
    if identity.possible_user in users:
        addresses = tuple(x for x in identity.addresses if x != identity.possible_user)
        identity = msgspec.structs.replace(
            identity, user=identity.possible_user, addresses=addresses
        )
    user = [Node("user", identity.user)] if identity.user else []
    return [*user, *(Node("address", address) for address in identity.addresses)]
