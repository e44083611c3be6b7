"""Which of a run's groups are topics that the previous run had, and what has changed.

Clustering is chaotic: a few more documents redraw many borders. So a document stays in its topic
unless it is now in a group that is new, and a redrawn border is only proposed, as a split or merge.
"""

from dataclasses import dataclass, field

import numpy as np

from tagwell_models.arrays import Floats
from tagwell_trainers.discovery.neighbours import NONE, Groups, Placer

STRICT = 1.0
"""How close an earlier document must be to a group to count as one of it."""
SPARSE = 0.25
"""A group is new if it has under this share of the earlier documents that its size suggests."""
MOSTLY = 0.8
SMALLEST_PART = 0.25


@dataclass(frozen=True)
class Earlier:
    """The previous run's sample. Its topics are numbered from 0, the largest first."""

    vectors: Floats
    topics: Groups
    rows: Groups
    """Where this run's sample has the same text, or NONE."""
    pinned: Groups
    """For each document of this run's sample, the topic that it had, or NONE."""


@dataclass(frozen=True)
class Matched:
    topics: Groups
    """For each document. The earlier topics keep their numbers, and new ones follow."""
    splits: dict[int, list[Groups]] = field(default_factory=dict)
    """The documents of each part."""
    merges: dict[int, int] = field(default_factory=dict)
    """A topic, and the one that would take it in."""
    pins: bool = False
    """Whether earlier documents stay in their topics."""


def match(vectors: Floats, groups: Groups, earlier: Earlier, wanted: int | None) -> Matched:
    overlap = _overlap(vectors, groups, earlier)
    sizes, had = np.bincount(groups[groups != NONE]), np.bincount(earlier.topics)
    expected = sizes * len(earlier.topics) / len(groups)
    # A topic that has surged is sparse too, but it holds most of its own earlier documents.
    is_new = (overlap.sum(axis=0) < SPARSE * expected) & (overlap <= had[:, None] / 2).all(axis=0)

    topics = earlier.pinned.copy()
    fresh = topics == NONE
    topics[fresh] = Placer(earlier.vectors, earlier.topics).place(vectors[fresh])
    left = (topics == NONE) & (groups != NONE)
    topics[left] = overlap.argmax(axis=0)[groups[left]]
    for number, group in enumerate(np.flatnonzero(is_new), len(had)):
        topics[groups == group] = number
    if wanted not in (None, len(np.unique(topics[topics != NONE]))):
        return _redrawn(groups, overlap, had)
    overlap[:, is_new] = 0
    return Matched(topics, _splits(topics, groups, overlap, had), _merges(overlap, had), pins=True)


def _overlap(vectors: Floats, groups: Groups, earlier: Earlier) -> Floats:
    """Earlier topics by groups: how many of a topic's documents are, or would be, in a group."""
    found, gone = groups[earlier.rows], earlier.rows == NONE
    found[gone] = Placer(vectors, groups).place(earlier.vectors[gone], STRICT)
    overlap = np.zeros((earlier.topics.max() + 1, groups.max() + 1), dtype=np.float32)
    np.add.at(overlap, (earlier.topics[found != NONE], found[found != NONE]), 1)
    return overlap


def _splits(
    topics: Groups, groups: Groups, overlap: Floats, had: Groups
) -> dict[int, list[Groups]]:
    is_part = (overlap >= SMALLEST_PART * had[:, None]) & (overlap >= MOSTLY * overlap.sum(axis=0))
    found = {
        topic: [np.flatnonzero((topics == topic) & (groups == x)) for x in np.flatnonzero(row)]
        for topic, row in enumerate(is_part)
    }
    return {topic: parts for topic, parts in found.items() if parts[1:] and all(map(len, parts))}


def _merges(overlap: Floats, had: Groups) -> dict[int, int]:
    together = (np.flatnonzero(column).tolist() for column in MOSTLY * had <= overlap.T)
    return {topic: topics[0] for topics in together for topic in topics[1:]}


def _redrawn(groups: Groups, overlap: Floats, had: Groups) -> Matched:
    """For another number of topics. A group keeps an id only if each is most of the other."""
    holds = overlap > had[:, None] / 2
    same = holds & (overlap > MOSTLY * overlap.sum(axis=0))
    numbers = np.where(same.any(axis=0), same.argmax(axis=0), len(had) + np.arange(len(same.T)))
    moves = {int(topic): int(numbers[group]) for topic, group in np.argwhere(holds & ~same)}
    return Matched(np.append(numbers, NONE)[groups], merges=moves)
