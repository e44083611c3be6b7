"""Proposes the splits that topic matching found, and marks the topics that are fading."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from msgspec.structs import replace

from tagwell_models.taxonomy.tree import Label
from tagwell_trainers.discovery.clustering import Clustering
from tagwell_trainers.discovery.previous_run import PreviousRun
from tagwell_trainers.discovery.representation import TopicDescriber
from tagwell_trainers.discovery.run_files import DiscoveredTopic, SampleMember, Split

FADING_SHARE = 0.25
"""A topic fades below this share of its previous size, both in number and within the corpus."""
RECOVERY_FACTOR = 2
"""A fading topic recovers once it has grown this many times."""
MAX_CARRIED_DOCUMENTS = 30


def propose_splits(
    clustering: Clustering, topics: Mapping[int, DiscoveredTopic], describer: TopicDescriber
) -> tuple[list[Split], dict[int, str]]:
    """Return the proposed splits, and the id of the part that each sample row would go to."""
    proposed = [
        (number, rows) for number, parts in clustering.matched.splits.items() for rows in parts
    ]
    parts_by_topic: dict[str, list[DiscoveredTopic]] = {}
    parts: dict[int, str] = {}
    described = describer.describe([rows for _, rows in proposed], labels={})
    for (number, rows), part in zip(proposed, described, strict=True):
        topic = topics[number]
        documents = round(topic.documents * len(rows) / len(clustering.groups[number]))
        parts_by_topic.setdefault(topic.id, []).append(
            replace(part, parent=topic.id, documents=documents)
        )
        parts |= dict.fromkeys(rows.tolist(), part.id)
    return [Split(*pair) for pair in parts_by_topic.items()], parts


def vanished_topic(label: Label, documents: int) -> DiscoveredTopic:
    """Return a fading topic for a label that has no document in the sample."""
    return DiscoveredTopic(
        id=label.id,
        name=label.name,
        description=label.description,
        parent=label.parent,
        status="fading",
        named_by="earlier",
        documents=documents,
    )


def mark_fading(topics: Sequence[DiscoveredTopic], previous: PreviousRun) -> list[DiscoveredTopic]:
    """Mark the topics that have shrunk since the previous run as fading."""
    scale = min(1, sum(topic.documents for topic in topics) / max(1, previous.sizes.total()))

    def fades(topic: DiscoveredTopic) -> bool:
        share = RECOVERY_FACTOR if topic.id in previous.fading else FADING_SHARE
        return topic.documents < share * scale * previous.sizes[topic.id]

    return [replace(topic, status="fading") if fades(topic) else topic for topic in topics]


def carried_members(previous: PreviousRun, topics: Iterable[str]) -> list[SampleMember]:
    """Return some previous documents of topics that have none left, so later runs know them."""
    remaining = Counter(dict.fromkeys(topics, MAX_CARRIED_DOCUMENTS))
    members = []
    for text, topic in previous.members:
        if remaining[topic]:
            remaining[topic] -= 1
            members.append(SampleMember(text, (topic,)))
    return members
