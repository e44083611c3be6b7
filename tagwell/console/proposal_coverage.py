"""Finds the labels that the records of a proposed topic have already.

Discovery may propose a cluster that existing labels cover between them, under a name of its own.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from random import Random

import msgspec

from tagwell.audience.reader import AudienceReader
from tagwell.audience.records import find_record
from tagwell.config.home import Home
from tagwell_models.results import Tag

SAMPLE_SIZE = 50
MAX_LABELS = 3
CONFIDENT_DECISIONS = ("accepted", "corrected")


class LabelCount(msgspec.Struct, frozen=True):
    id: str
    name: str
    records: int


class TopicCoverage(msgspec.Struct, frozen=True):
    """Of the `sampled` records of a run's topic, how many are `labelled`, and with what most."""

    topic: str
    sampled: int
    labelled: int
    labels: list[LabelCount]


def sample_keys(home: Home, task: str) -> dict[str, list[str]]:
    """Return the keys of some records of each topic in the task's latest run, if it has one."""
    # Discovery's libraries are slow to import, and many homes have no run.
    from tagwell.services.discovery.run_store import latest
    from tagwell_trainers.discovery.run_files import read_assignments

    home.task(task)
    folder = latest(home, task)
    if not folder.is_dir():
        return {}
    keys = defaultdict(list)
    for assignment in read_assignments(folder):
        # A number may be a line of a file, which is no record's key.
        if assignment.topic and isinstance(assignment.id, str):
            keys[assignment.topic].append(assignment.id)
    return {
        topic: Random(0).sample(found, min(SAMPLE_SIZE, len(found)))
        for topic, found in keys.items()
    }


def coverage(
    reader: AudienceReader, task: str, keys: Mapping[str, Sequence[str]]
) -> list[TopicCoverage]:
    """Return each topic's coverage. A topic with no record in the read store is left out."""
    stream = reader.home.task(task).stream
    if stream is None:
        return []
    covered = []
    for topic, topic_keys in keys.items():
        events = (find_record(reader.store, stream, key) for key in topic_keys)
        tags = [event.tags[task] for event in events if event and task in event.tags]
        if tags:
            covered.append(count_labels(topic, tags))
    return covered


def count_labels(topic: str, tags: Iterable[Tag]) -> TopicCoverage:
    """Count the confident labels. A parent is given where no label fits, so it covers nothing."""
    answers = [tag.labels if tag.decision in CONFIDENT_DECISIONS else () for tag in tags]
    counts = Counter((label.id, label.name) for labels in answers for label in labels)
    commonest = [LabelCount(*label, records) for label, records in counts.most_common(MAX_LABELS)]
    return TopicCoverage(topic, len(answers), sum(map(bool, answers)), commonest)
