"""The HTML report of a run: one file, with no scripts."""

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

WIDTH, HEIGHT = 960, 600
CAPTIONED = 30
LETTER, LINE = 7, 16
"""The size of a caption's letters on the map."""
PERIODS = 24
GOLDEN_ANGLE = 137.5


@dataclass(frozen=True)
class Timeline:
    first: datetime
    last: datetime
    counts: dict[str, list[int]]


def write_report(
    path: Path, found: Discovery, times: Sequence[datetime | None], proposals: Sequence[Proposal]
) -> None:
    topics = found.run.topics
    low, size = found.points.min(axis=0), np.maximum(np.ptp(found.points, axis=0), 1e-6)
    points = ((found.points - low) / size * (WIDTH, HEIGHT)).round().astype(int).tolist()
    dots = defaultdict(list)
    for (x, y), member in zip(points, found.members, strict=False):
        dots[next(iter(member.topics), None)].append((x, y, excerpt(member.text, 100)))
    write_page(
        path,
        "discovery/report.html",
        title=f"Topics for the task {found.run.task}",
        run=found.run,
        labels=found.run.labels,
        topics={topic.id: topic for topic in topics},
        proposals=proposals,
        colours={x.id: f"hsl({i * GOLDEN_ANGLE % 360:.0f} 65% 50%)" for i, x in enumerate(topics)},
        dots=dots,
        captions=_captions([(x.name, dots[x.id]) for x in topics if x.id in dots]),
        timeline=_timeline([row.topic for row in found.assignments], times),
        width=WIDTH,
        height=HEIGHT,
    )


def _captions(
    topics: Sequence[tuple[str, list[tuple[int, int, str]]]],
) -> list[tuple[int, int, str]]:
    """For the largest topics, leaving out any that would cover another."""
    placed: list[tuple[int, int, str]] = []
    for name, dots in topics:
        x, y = np.median([dot[:2] for dot in dots], axis=0)
        half = LETTER * len(name) / 2
        x = np.clip(x, half, WIDTH - half)
        if all(abs(y - v) > LINE or abs(x - u) > half + LETTER * len(z) / 2 for u, v, z in placed):
            placed.append((int(x), int(y), name))
    return placed[:CAPTIONED]


def _timeline(topics: Sequence[str | None], times: Sequence[datetime | None]) -> Timeline | None:
    dated = defaultdict(list)
    for topic, at in zip(topics, times, strict=True):
        if topic and at:
            dated[topic].append(at)
    every = [at for own in dated.values() for at in own]
    if len(set(every)) < 2:
        return None
    first, last = min(every), max(every)
    shares = {topic: [(at - first) / (last - first) for at in own] for topic, own in dated.items()}
    counts = {topic: np.histogram(x, PERIODS, (0, 1))[0].tolist() for topic, x in shares.items()}
    return Timeline(first, last, counts)
