"""Writes the HTML report of a discovery run: one file, with no scripts."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import numpy as np

from tagwell_trainers.discovery.naming import excerpt
from tagwell_trainers.discovery.pipeline import Discovery
from tagwell_trainers.discovery.proposals import Proposal
from tagwell_trainers.evaluation.report import write_page

WIDTH = 960
HEIGHT = 600
MAX_CAPTIONS = 30
CAPTION_LETTER_WIDTH = 7
CAPTION_LINE_HEIGHT = 16
TIMELINE_BINS = 24
GOLDEN_ANGLE = 137.5


@dataclass(frozen=True)
class Timeline:
    first: datetime
    last: datetime
    counts: dict[str, list[int]]


def write_report(
    path: Path,
    discovery: Discovery,
    times: Sequence[datetime | None],
    proposals: Sequence[Proposal],
) -> None:
    """Write the report, given the time of each row and the open proposals."""
    topics = discovery.run.topics
    low = discovery.points.min(axis=0)
    size = np.maximum(np.ptp(discovery.points, axis=0), 1e-6)
    points = ((discovery.points - low) / size * (WIDTH, HEIGHT)).round().astype(int).tolist()
    dots = defaultdict(list)
    for (x, y), member in zip(points, discovery.members, strict=False):
        dots[next(iter(member.topics), None)].append((x, y, excerpt(member.text, 100)))
    write_page(
        path,
        "discovery/report.html",
        title=f"Topics for the task {discovery.run.task}",
        run=discovery.run,
        labels=discovery.run.labels,
        topics={topic.id: topic for topic in topics},
        proposals=proposals,
        colours={
            topic.id: f"hsl({i * GOLDEN_ANGLE % 360:.0f} 65% 50%)" for i, topic in enumerate(topics)
        },
        dots=dots,
        captions=_captions([(topic.name, dots[topic.id]) for topic in topics if topic.id in dots]),
        timeline=_timeline([row.topic for row in discovery.assignments], times),
        width=WIDTH,
        height=HEIGHT,
    )


def _captions(
    topics: Sequence[tuple[str, list[tuple[int, int, str]]]],
) -> list[tuple[int, int, str]]:
    """Place captions on the map for the largest topics, leaving out any that would overlap."""
    placed: list[tuple[int, int, str]] = []
    for name, dots in topics:
        x, y = np.median([dot[:2] for dot in dots], axis=0)
        half_width = CAPTION_LETTER_WIDTH * len(name) / 2
        x = np.clip(x, half_width, WIDTH - half_width)
        if all(
            abs(y - other_y) > CAPTION_LINE_HEIGHT
            or abs(x - other_x) > half_width + CAPTION_LETTER_WIDTH * len(other_name) / 2
            for other_x, other_y, other_name in placed
        ):
            placed.append((int(x), int(y), name))
    return placed[:MAX_CAPTIONS]


def _timeline(topics: Sequence[str | None], times: Sequence[datetime | None]) -> Timeline | None:
    """Count each topic's rows over time. Returns None if the rows don't span any time."""
    dated = defaultdict(list)
    for topic, at in zip(topics, times, strict=True):
        if topic and at:
            dated[topic].append(at)
    all_times = [at for topic_times in dated.values() for at in topic_times]
    if len(set(all_times)) < 2:
        return None
    first = min(all_times)
    last = max(all_times)
    positions = {
        topic: [(at - first) / (last - first) for at in topic_times]
        for topic, topic_times in dated.items()
    }
    counts = {
        topic: np.histogram(values, TIMELINE_BINS, (0, 1))[0].tolist()
        for topic, values in positions.items()
    }
    return Timeline(first, last, counts)
