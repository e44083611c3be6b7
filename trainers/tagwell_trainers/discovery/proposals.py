"""Lists the changes that a run proposes to a taxonomy, and applies those that are accepted."""

from collections.abc import Sequence
from typing import Literal

import msgspec
from msgspec.structs import replace

from tagwell_core.errors import TagwellError
from tagwell_models.taxonomy import edits
from tagwell_models.taxonomy.tree import Label, Taxonomy
from tagwell_trainers.discovery.run_files import DiscoveryRun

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

    @property
    def added_labels(self) -> tuple[str, ...]:
        """Return the labels that a model must learn if the proposal is accepted."""
        if self.kind == "split":
            return self.others
        return (self.topic,) if self.kind in ("new", "back") else ()


def pending(run: DiscoveryRun, live: Taxonomy) -> list[Proposal]:
    """Return the run's proposals that the taxonomy has not taken up.

    They are worked out on request, since the taxonomy may have changed since the run.
    """
    proposals = []
    for topic in run.topics:
        if topic.status == "fading":
            continue
        proposal = Proposal("new", topic.id, topic.name, topic.documents, examples=topic.examples)
        if topic.id not in live:
            proposals.append(proposal)
        elif topic.id in run.retired and live[topic.id].id == topic.id and live[topic.id].retired:
            proposals.append(replace(proposal, kind="back"))
    if run.abstained:
        # What a task is unsure of says nothing about the labels that it has.
        return proposals

    names = {proposal.topic: proposal.name for proposal in proposals if proposal.kind == "new"}
    names |= {label.id: label.name for label in live}
    for split in run.splits:
        parts = [part for part in split.parts if part.id not in live]
        if split.topic in names and parts:
            records = sum(part.documents for part in parts)
            part_ids = tuple(part.id for part in parts)
            proposals.append(Proposal("split", split.topic, names[split.topic], records, part_ids))
    proposals += [
        Proposal("merge", merge.topic, names[merge.topic], merge.documents, (merge.into,))
        for merge in run.merges
        if merge.topic in names and merge.into in names
    ]
    proposals += [
        Proposal("fading", topic.id, names[topic.id], topic.documents)
        for topic in run.topics
        if topic.status == "fading" and topic.id in names
    ]
    return proposals


def choose(proposals: Sequence[Proposal], names: Sequence[str]) -> list[Proposal]:
    """Return the named proposals.

    Each name is a proposal's id, or the id of a topic that has only one proposal.
    """
    chosen = set()
    for name in names:
        ids = [proposal.id for proposal in proposals if name in (proposal.id, proposal.topic)]
        if len(ids) != 1:
            advice = f"Write {' or '.join(ids)}." if ids else "`tagwell taxonomy` lists them."
            raise TagwellError(f"{name!r} does not name one open proposal. {advice}")
        chosen.update(ids)
    return [proposal for proposal in proposals if proposal.id in chosen]


def apply(run: DiscoveryRun, taxonomy: Taxonomy, accepted: Sequence[Proposal]) -> Taxonomy:
    """Return the taxonomy with the accepted proposals applied in order."""
    for proposal in accepted:
        needed = {"split": [proposal.topic], "merge": [proposal.topic, *proposal.others]}
        missing = [
            topic_id for topic_id in needed.get(proposal.kind, []) if topic_id not in taxonomy
        ]
        if missing:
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
    """Add these topics of the run to the taxonomy, with any new parents that they have."""
    labels = run.labels
    added: dict[str, Label] = {}
    for label in (labels[label_id] for label_id in ids):
        if label.parent in labels and label.parent not in taxonomy:
            added[str(label.parent)] = replace(labels[str(label.parent)], parent=None)
        elif label.parent:
            label = replace(label, parent=next(iter(taxonomy.current([label.parent])), None))
        added[label.id] = label
    return Taxonomy([*taxonomy.labels, *added.values()])
