"""What a run says of the earlier topics that have split or faded."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from msgspec.structs import replace

from tagwell_models.taxonomy.tree import Label
from tagwell_trainers.discovery.clustering import Formed
from tagwell_trainers.discovery.previous import Previous
from tagwell_trainers.discovery.representation import Describer
from tagwell_trainers.discovery.run import DiscoveredTopic, SampleMember, Split

FADED = 0.25
"""Of a topic's earlier documents, both in number and as a share of the corpus."""
RECOVERED = 2
CARRIED = 30


def splits(
    formed: Formed, topics: Mapping[int, DiscoveredTopic], describer: Describer
) -> tuple[list[Split], dict[int, str]]:
    """Also the part that each row of the sample would go to."""
    proposed = [(x, rows) for x, parts in formed.matched.splits.items() for rows in parts]
    found: dict[str, list[DiscoveredTopic]] = {}
    parts: dict[int, str] = {}
    for (number, rows), part in zip(
        proposed, describer.describe([rows for _, rows in proposed], {}), strict=True
    ):
        whole = topics[number]
        documents = round(whole.documents * len(rows) / len(formed.groups[number]))
        found.setdefault(whole.id, []).append(replace(part, parent=whole.id, documents=documents))
        parts |= dict.fromkeys(rows.tolist(), part.id)
    return [Split(*pair) for pair in found.items()], parts


def vanished(label: Label, documents: int) -> DiscoveredTopic:
    return DiscoveredTopic(
        id=label.id,
        name=label.name,
        description=label.description,
        parent=label.parent,
        status="fading",
        named_by="earlier",
        documents=documents,
    )


def with_fading(topics: Sequence[DiscoveredTopic], previous: Previous) -> list[DiscoveredTopic]:
    scale = min(1, sum(topic.documents for topic in topics) / max(1, previous.sizes.total()))

    def fades(topic: DiscoveredTopic) -> bool:
        share = RECOVERED if topic.id in previous.fading else FADED
        return topic.documents < share * scale * previous.sizes[topic.id]

    return [replace(topic, status="fading") if fades(topic) else topic for topic in topics]


def carried(previous: Previous, topics: Iterable[str]) -> list[SampleMember]:
    """Some documents of the topics that have none left, so that a later run still knows them."""
    room, members = Counter(dict.fromkeys(topics, CARRIED)), []
    for text, topic in previous.members:
        if room[topic]:
            room[topic] -= 1
            members.append(SampleMember(text, (topic,)))
    return members
