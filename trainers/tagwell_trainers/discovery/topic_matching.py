"""Keeps ids stable, by matching a run's groups to the previous topics and to the task's labels.

Clustering is chaotic: a few more documents redraw many borders. So a document stays in its topic
unless it is now in a group that is new, and a redrawn border is only proposed, as a split or merge.
"""

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from tagwell_models.arrays import Floats
from tagwell_trainers.discovery.neighbours import OUTLIER, Groups, KnnClassifier

MATCH_CLOSENESS = 1.0
"""How close an earlier document must be to a group to count as one of it."""
MAX_OVERLAP_OF_NEW_GROUP = 0.25
"""A group is new if it has under this share of the earlier documents that its size suggests."""
MAJORITY_SHARE = 0.8
MIN_SPLIT_SHARE = 0.25


PredictLabels = Callable[[Sequence[str]], list[tuple[str, ...]]]
"""Returns the labels that the live model accepts for each text."""
DOCUMENTS_PER_GROUP = 8
"""How many documents of each group the live model is asked about."""
MIN_SHARE_OF_GROUP = 0.75
MIN_SHARE_OF_LABEL = 0.6


@dataclass(frozen=True)
class PreviousSample:
    """The previous run's sample. Its topics are numbered from 0, the largest first."""

    vectors: Floats
    topics: Groups
    rows: Groups
    """For each of its documents, the row of the same text in this run's sample, or OUTLIER."""
    assignments: Groups
    """For each document of this run's sample, the topic that it had, or OUTLIER."""


@dataclass(frozen=True)
class TopicMatch:
    """A run's topics, in terms of those of the previous run."""

    topics: Groups
    """The topic of each document. Previous topics keep their numbers, and new ones follow."""
    splits: dict[int, list[Groups]] = field(default_factory=dict)
    """For each topic that would split, the documents of each part."""
    merges: dict[int, int] = field(default_factory=dict)
    """For each topic that would merge, the topic that would take it in."""
    keeps_assignments: bool = False
    """Whether earlier documents stay in their topics."""


def match(
    vectors: Floats, groups: Groups, previous: PreviousSample, n_topics: int | None
) -> TopicMatch:
    """Match the groups to the previous topics, and find the splits and merges to propose."""
    overlap = _overlap(vectors, groups, previous)
    sizes = np.bincount(groups[groups != OUTLIER])
    previous_sizes = np.bincount(previous.topics)
    expected = sizes * len(previous.topics) / len(groups)
    is_sparse = overlap.sum(axis=0) < MAX_OVERLAP_OF_NEW_GROUP * expected
    # A topic that has surged is sparse too, but it holds most of its own earlier documents.
    holds_a_topic = (overlap > previous_sizes[:, None] / 2).any(axis=0)
    is_new = is_sparse & ~holds_a_topic

    topics = previous.assignments.copy()
    unseen = topics == OUTLIER
    topics[unseen] = KnnClassifier(previous.vectors, previous.topics).predict(vectors[unseen])
    unplaced = (topics == OUTLIER) & (groups != OUTLIER)
    topics[unplaced] = overlap.argmax(axis=0)[groups[unplaced]]
    for number, group in enumerate(np.flatnonzero(is_new), len(previous_sizes)):
        topics[groups == group] = number
    if n_topics not in (None, len(np.unique(topics[topics != OUTLIER]))):
        return _match_redrawn(groups, overlap, previous_sizes)
    overlap[:, is_new] = 0
    return TopicMatch(
        topics,
        _splits(topics, groups, overlap, previous_sizes),
        _merges(overlap, previous_sizes),
        keeps_assignments=True,
    )


def _overlap(vectors: Floats, groups: Groups, previous: PreviousSample) -> Floats:
    """Count the documents of each previous topic (rows) that fall into each group (columns)."""
    previous_groups = groups[previous.rows]
    missing = previous.rows == OUTLIER
    previous_groups[missing] = KnnClassifier(vectors, groups).predict(
        previous.vectors[missing], MATCH_CLOSENESS
    )
    overlap = np.zeros((previous.topics.max() + 1, groups.max() + 1), dtype=np.float32)
    grouped = previous_groups != OUTLIER
    np.add.at(overlap, (previous.topics[grouped], previous_groups[grouped]), 1)
    return overlap


def _splits(
    topics: Groups, groups: Groups, overlap: Floats, previous_sizes: Groups
) -> dict[int, list[Groups]]:
    """Find the topics whose documents now make up several groups."""
    much_of_topic = overlap >= MIN_SPLIT_SHARE * previous_sizes[:, None]
    most_of_group = overlap >= MAJORITY_SHARE * overlap.sum(axis=0)
    splits = {}
    for topic, is_part in enumerate(much_of_topic & most_of_group):
        part_groups = np.flatnonzero(is_part)
        parts = [np.flatnonzero((topics == topic) & (groups == group)) for group in part_groups]
        if len(parts) > 1 and all(map(len, parts)):
            splits[topic] = parts
    return splits


def _merges(overlap: Floats, previous_sizes: Groups) -> dict[int, int]:
    """Find the topics that now lie mostly in one group, and map each to the largest of them."""
    merges = {}
    for counts in overlap.T:
        topics = np.flatnonzero(counts >= MAJORITY_SHARE * previous_sizes).tolist()
        for topic in topics[1:]:
            merges[topic] = topics[0]
    return merges


def _match_redrawn(groups: Groups, overlap: Floats, previous_sizes: Groups) -> TopicMatch:
    """Match groups when another number of topics was asked for.

    A group keeps a topic's id only if each makes up most of the other.
    """
    holds = overlap > previous_sizes[:, None] / 2
    same = holds & (overlap > MAJORITY_SHARE * overlap.sum(axis=0))
    numbers = np.where(
        same.any(axis=0), same.argmax(axis=0), len(previous_sizes) + np.arange(len(same.T))
    )
    moves = {int(topic): int(numbers[group]) for topic, group in np.argwhere(holds & ~same)}
    # OUTLIER is -1, so an outlier picks the entry that is appended.
    return TopicMatch(np.append(numbers, OUTLIER)[groups], merges=moves)


def adopt_label_ids(
    groups: Mapping[int, Sequence[str]], predict_labels: PredictLabels, taken: Collection[str]
) -> dict[int, str]:
    """Map each group to a label of the task that the live model shows to be the same.

    Most of the group must have the label, and most of the label's documents must be in the group.
    """
    estimates: dict[int, dict[str, float]] = {}
    for group, texts in groups.items():
        predictions = predict_labels(texts[:DOCUMENTS_PER_GROUP])
        votes = Counter(label for labels in predictions for label in labels)
        estimates[group] = {
            label: count / len(predictions) * len(texts) for label, count in votes.most_common()
        }
    adopted: dict[int, str] = {}
    for group, labels in estimates.items():
        for label, documents in labels.items():
            total = sum(other.get(label, 0) for other in estimates.values())
            needed = max(MIN_SHARE_OF_GROUP * len(groups[group]), MIN_SHARE_OF_LABEL * total)
            if label not in taken and documents >= needed:
                adopted.setdefault(group, label)
    return adopted
