"""Reads the previous run, with the user's edits to the taxonomy since then applied to it."""

from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from tagwell_core.text import text_key
from tagwell_models.taxonomy.tree import Label, Taxonomy
from tagwell_trainers.discovery.run_files import read_assignments, read_members, read_run


@dataclass(frozen=True)
class PreviousRun:
    """What a run needs to know of the one before it. It is empty for a first run."""

    labels: dict[str, Label] = field(default_factory=dict)
    members: list[tuple[str, str]] = field(default_factory=list)
    """The texts of its sample that had a topic, each with that topic."""
    topics: dict[str, str] = field(default_factory=dict)
    """The topic of each text that had one, in the sample or not, by the text's key."""
    sizes: Counter[str] = field(default_factory=Counter)
    """How many rows each topic had."""
    fading: frozenset[str] = frozenset()

    @cached_property
    def ids(self) -> list[str]:
        """Return the ids of the topics, the largest first."""
        return [topic for topic, _ in Counter(topic for _, topic in self.members).most_common()]


def read_previous(folder: Path, live: Taxonomy) -> PreviousRun:
    """Read a run's folder, following the merges and splits that `live` has taken up since."""
    run = read_run(folder)

    def current_id(topic: str) -> str:
        return live[topic].id if topic in live else topic

    members = [
        (
            member.text,
            current_id(member.part if member.part and member.part in live else member.topics[0]),
        )
        for member in read_members(folder)
        if member.topics
    ]
    split_ids = {
        split.topic for split in run.splits if any(part.id in live for part in split.parts)
    }
    topics = {
        row.digest: current_id(row.topic)
        for row in read_assignments(folder)
        if row.digest and row.topic and row.topic not in split_ids
    }
    topics.update((text_key(text), topic) for text, topic in members)
    fading = frozenset(topic.id for topic in run.topics if topic.status == "fading")
    sizes: Counter[str] = Counter()
    for topic in (
        *run.topics,
        *(part for split in run.splits for part in split.parts if part.id in live),
    ):
        sizes[current_id(topic.id)] += 0 if topic.id in split_ids else topic.documents
    return PreviousRun(run.labels, members, topics, sizes, fading)
