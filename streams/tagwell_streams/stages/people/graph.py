"""Keeps the evidence in state, with an index from each identifier to the evidence that names it."""

from collections.abc import Iterable, Iterator

import msgspec

from tagwell_streams.intake.email_addresses import marker
from tagwell_streams.messages import Claim, DropReads, Identity
from tagwell_streams.stages import erasure
from tagwell_streams.stages.base import State
from tagwell_streams.stages.partitioning import StateLayout, every_partition
from tagwell_streams.stages.people.evidence import Evidence

EVIDENCE = "evidence/"
FIELD_SWEEP = "fields"
MAX_VISITORS = 50
"""A user id or an address that more visitors have given is shared, and joins nobody."""
MAX_IDENTITIES = 200
"""Nor does any identifier that came in more combinations, such as a kiosk's visitor id."""


class _Tally(msgspec.Struct, omit_defaults=True):
    """Counts the uses of one identifier. It only grows, so no order of claims changes it."""

    identities: int = 0
    visitors: list[str] = []
    """The markers of the visitors who gave it."""

    @property
    def is_shared(self) -> bool:
        return len(self.visitors) > MAX_VISITORS or self.identities > MAX_IDENTITIES

    def add(self, visitor: str | None) -> None:
        """Count one more combination, which may have a visitor's marker."""
        if self.is_shared:
            return
        self.identities += 1
        if visitor and visitor not in self.visitors:
            self.visitors.append(visitor)


class _Usage(msgspec.Struct, omit_defaults=True):
    """Where one identifier has appeared.

    Trusted uses are also counted alone, so that a public key can't take a person's identifier.
    """

    evidence: list[str] = []
    overall: _Tally = msgspec.field(default_factory=_Tally)
    trusted: _Tally = msgspec.field(default_factory=_Tally)


class Graph:
    """Reads and changes the evidence during one batch. `changed` has the keys to resolve again."""

    def __init__(self, state: State) -> None:
        self._state = state
        self._loaded: dict[str, Evidence | None] = {}
        self.changed: set[str] = set()
        self.unowned_reads: list[DropReads] = []
        """The reads that can no longer be told to be anyone's, since their device is so shared."""

    def get(self, key: str) -> Evidence | None:
        if key not in self._loaded:
            self._loaded[key] = self._state.get(EVIDENCE + key, Evidence)
        return self._loaded[key]

    def add(self, claim: Claim) -> Evidence:
        """Merge a claim into its identity's evidence, and return that."""
        evidence = self.get(claim.key)
        before = msgspec.json.encode(evidence)
        if evidence is None:
            evidence = Evidence(claim.key, claim.identity, claim.at, sent=claim.sent)
            self._loaded[claim.key] = evidence
            self._index(evidence)
        elif claim.has_read and claim.identity.visitor and not evidence.identity.visitor:
            # A device remembers only the latest of the readers that it has dropped.
            self.unowned_reads.append(DropReads(claim.identity.visitor, claim.key))
        evidence.add(claim)
        if evidence.identity.user is None:
            evidence.user_id = None
        if msgspec.json.encode(evidence) != before:
            self.changed.add(claim.key)
        return evidence

    def naming(self, hashed: str) -> list[Evidence]:
        """Return the evidence that has this marker, as an identifier or as its own key."""
        keys = [hashed, *self._usage(hashed).evidence]
        return [evidence for evidence in map(self.get, keys) if evidence]

    def connected(self, start: Iterable[Evidence]) -> list[Evidence]:
        """Return all the evidence that any chain of identifiers links to this."""
        found = {evidence.key: evidence for evidence in start}
        pending = list(found.values())
        seen = set()
        while pending:
            for hashed in markers_in(pending.pop().identity):
                if hashed in seen:
                    continue
                seen.add(hashed)
                for evidence in self.naming(hashed):
                    if evidence.key not in found:
                        found[evidence.key] = evidence
                        pending.append(evidence)
        return list(found.values())

    def changed_components(self) -> Iterator[list[Evidence]]:
        """Yield each set of connected evidence in which something has changed."""
        done: set[str] = set()
        for key in sorted(self.changed):
            evidence = self.get(key)
            if evidence and key not in done:
                component = self.connected([evidence])
                done.update(each.key for each in component)
                yield component

    def remove(self, evidence: Evidence) -> None:
        """Delete evidence, and take it out of the index."""
        self._loaded[evidence.key] = None
        self.changed.add(evidence.key)
        for hashed in markers_in(evidence.identity):
            usage = self._usage(hashed)
            usage.evidence = [key for key in usage.evidence if key != evidence.key]
            self.changed.update(usage.evidence)
            if usage.evidence or usage.overall.is_shared:
                self._state.put(f"usage/{hashed}", usage)
            else:
                self._state.delete(f"usage/{hashed}")

    def unlink(self, hashed: str) -> None:
        """Take an identifier out of all evidence."""
        for evidence in self.naming(hashed):
            _drop(evidence, hashed)
            self.changed.add(evidence.key)
        self._state.delete(f"usage/{hashed}")

    def save(self) -> None:
        """Write the changed evidence to the state."""
        for key in sorted(self.changed):
            evidence = self._loaded.get(key)
            if evidence:
                self._state.put(EVIDENCE + key, evidence)
            elif key in self._loaded:
                self._state.delete(EVIDENCE + key)

    def _index(self, evidence: Evidence) -> None:
        """List new evidence under its identifiers, and unlink those that are now shared."""
        identity = evidence.identity
        visitor = marker(identity.visitor) if identity.visitor else None
        for hashed in markers_in(identity):
            usage = self._usage(hashed)
            usage.evidence.append(evidence.key)
            usage.overall.add(visitor)
            if not identity.public:
                usage.trusted.add(visitor)
            if usage.overall.is_shared:
                self._unlink_shared(hashed, usage)
            self._state.put(f"usage/{hashed}", usage)

    def _unlink_shared(self, hashed: str, usage: _Usage) -> None:
        """Take an identifier out of the evidence for which it is too widely shared."""
        self.changed.update(usage.evidence)
        naming = list(filter(None, map(self.get, usage.evidence)))
        for evidence in naming:
            if evidence.identity.public or usage.trusted.is_shared:
                visitor = evidence.identity.visitor
                _drop(evidence, hashed)
                if visitor and not evidence.identity.visitor:
                    self.unowned_reads.append(DropReads(visitor, evidence.key))
        usage.evidence = [each.key for each in naming if hashed in markers_in(each.identity)]

    def _usage(self, hashed: str) -> _Usage:
        return self._state.get(f"usage/{hashed}", _Usage) or _Usage()


def markers_in(identity: Identity) -> list[str]:
    """Return the markers of an identity's visitor, user id and addresses."""
    visitor = [marker(identity.visitor)] if identity.visitor else []
    return list(dict.fromkeys([*visitor, *identity.identifiers]))


def _drop(evidence: Evidence, hashed: str) -> None:
    """Take an identifier out of evidence, unless it is a visitor's id that stands alone."""
    identity = evidence.identity
    if identity.visitor and marker(identity.visitor) == hashed and identity.identifiers:
        evidence.drop_visitor()
    evidence.drop_identifier(hashed)


_KINDS = ("evidence", "usage", "person", "told", "browser", FIELD_SWEEP)
STATE_LAYOUT = StateLayout({**dict.fromkeys(_KINDS, every_partition), **erasure.KEY_OWNERS})
