"""What a run would change in a taxonomy, and the taxonomy once some of that is accepted."""

from collections.abc import Sequence
from typing import Literal

import msgspec
from msgspec.structs import replace

from tagwell_core.errors import TagwellError
from tagwell_models.taxonomy import edits
from tagwell_models.taxonomy.tree import Label, Taxonomy
from tagwell_trainers.discovery.run import DiscoveryRun

Kind = Literal["new", "back", "split", "merge", "fading"]


class Proposal(msgspec.Struct, frozen=True):
    kind: Kind
    topic: str
    name: str
    records: int
    """How many of the run's rows it would move."""
    others: tuple[str, ...] = ()
    """The parts of a split, or the topic that a merge goes into."""
    examples: Sequence[str] = ()

    @property
    def id(self) -> str:
        return f"{self.kind}:{self.topic}"


def pending(run: DiscoveryRun, live: Taxonomy) -> list[Proposal]:
    """Worked out when it is asked for, since the taxonomy may have changed since the run."""
    found = [
        Proposal("back" if x.id in live else "new", x.id, x.name, x.documents, (), x.examples)
        for x in run.topics
        if x.status != "fading"
        and (
            x.id not in live
            or (x.id in run.retired and x.id == live[x.id].id and live[x.id].retired)
        )
    ]
    if run.abstained:
        # What a task is unsure of says nothing about the labels that it has.
        return found
    names = {x.topic: x.name for x in found if x.kind == "new"} | {x.id: x.name for x in live}
    for split in run.splits:
        if split.topic in names and (parts := [x for x in split.parts if x.id not in live]):
            records, ids = sum(x.documents for x in parts), tuple(x.id for x in parts)
            found.append(Proposal("split", split.topic, names[split.topic], records, ids))
    found += [
        Proposal("merge", x.topic, names[x.topic], x.documents, (x.into,))
        for x in run.merges
        if x.topic in names and x.into in names
    ]
    return found + [
        Proposal("fading", x.id, names[x.id], x.documents)
        for x in run.topics
        if x.status == "fading" and x.id in names
    ]


def choose(proposals: Sequence[Proposal], names: Sequence[str]) -> list[Proposal]:
    """Each name is a proposal's id, or the id of a topic that has only one proposal."""
    chosen = set()
    for name in names:
        ids = [x.id for x in proposals if name in (x.id, x.topic)]
        if len(ids) != 1:
            advice = f"Write {' or '.join(ids)}." if ids else "`tagwell taxonomy` lists them."
            raise TagwellError(f"{name!r} does not name one open proposal. {advice}")
        chosen.update(ids)
    return [proposal for proposal in proposals if proposal.id in chosen]


def apply(run: DiscoveryRun, taxonomy: Taxonomy, accepted: Sequence[Proposal]) -> Taxonomy:
    for proposal in accepted:
        needed = {"split": [proposal.topic], "merge": [proposal.topic, *proposal.others]}
        if missing := [x for x in needed.get(proposal.kind, []) if x not in taxonomy]:
            raise TagwellError(f"Accept new:{missing[0]} with {proposal.id}, or before it.")
        match proposal.kind:
            case "new":
                taxonomy = _add(run, taxonomy, [proposal.topic])
            case "split":
                taxonomy = _add(run, taxonomy, proposal.others)
            case "back":
                taxonomy = edits.revive(taxonomy, proposal.topic)
            case "merge":
                taxonomy = edits.merge(taxonomy, [proposal.topic], proposal.others[0])
            case "fading":
                taxonomy = edits.retire(taxonomy, [proposal.topic])
    return taxonomy


def _add(run: DiscoveryRun, taxonomy: Taxonomy, ids: Sequence[str]) -> Taxonomy:
    labels = run.labels
    added: dict[str, Label] = {}
    for label in (labels[x] for x in ids):
        if label.parent in labels and label.parent not in taxonomy:
            added[str(label.parent)] = replace(labels[str(label.parent)], parent=None)
        elif label.parent:
            label = replace(label, parent=next(iter(taxonomy.current([label.parent])), None))
        added[label.id] = label
    return Taxonomy([*taxonomy.labels, *added.values()])
