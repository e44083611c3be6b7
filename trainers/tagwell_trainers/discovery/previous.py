"""An earlier run, as it stands after what the user has done to the taxonomy since."""

from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from tagwell_core.text import text_key
from tagwell_models.taxonomy.tree import Label, Taxonomy
from tagwell_trainers.discovery.run import read_assignments, read_members, read_run


@dataclass(frozen=True)
class Previous:
    labels: dict[str, Label] = field(default_factory=dict)
    members: list[tuple[str, str]] = field(default_factory=list)
    """The texts of its sample that had a topic, and that topic."""
    topics: dict[str, str] = field(default_factory=dict)
    """By the key of each text that had one, in the sample or not."""
    sizes: Counter[str] = field(default_factory=Counter)
    """How many rows each topic had."""
    fading: frozenset[str] = frozenset()

    @cached_property
    def ids(self) -> list[str]:
        """The largest topic's first."""
        return [topic for topic, _ in Counter(x for _, x in self.members).most_common()]


def read_previous(folder: Path, live: Taxonomy) -> Previous:
    run = read_run(folder)

    def now(topic: str) -> str:
        return live[topic].id if topic in live else topic

    members = [
        (member.text, now(member.part if member.part and member.part in live else member.topics[0]))
        for member in read_members(folder)
        if member.topics
    ]
    divided = {x.topic for x in run.splits if any(part.id in live for part in x.parts)}
    topics = {
        row.digest: now(row.topic)
        for row in read_assignments(folder)
        if row.digest and row.topic and row.topic not in divided
    }
    topics.update((text_key(text), topic) for text, topic in members)
    fading = frozenset(topic.id for topic in run.topics if topic.status == "fading")
    sizes: Counter[str] = Counter()
    for topic in (*run.topics, *(x for split in run.splits for x in split.parts if x.id in live)):
        sizes[now(topic.id)] += 0 if topic.id in divided else topic.documents
    return Previous(run.labels, members, topics, sizes, fading)
