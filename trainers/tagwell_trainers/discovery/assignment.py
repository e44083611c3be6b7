"""Gives every text of the corpus its topics, by the documents of the sample."""

from collections.abc import Sequence

import numpy as np

from tagwell_models.arrays import Floats
from tagwell_models.encoders.text_encoder import mean_pool
from tagwell_trainers.discovery.clustering import Formed
from tagwell_trainers.discovery.corpus import Corpus
from tagwell_trainers.discovery.neighbours import NONE, SECOND, Groups, Placer
from tagwell_trainers.discovery.previous import Previous
from tagwell_trainers.discovery.sample import Space, Tools

CLEAR = 0.8
"""The share of a window's votes that gives its document a further topic."""
CLOSE = 1.0
CLOSE_WINDOW = 0.85
MAX_TOPICS = 3
Topics = tuple[int, ...]
"""The main one first."""


def assign(corpus: Corpus, formed: Formed, previous: Previous, tools: Tools) -> list[Topics]:
    """By the texts' numbers. Those outside the sample are read a chunk at a time."""
    space, matched = formed.space, formed.matched
    placer = Placer(formed.sample.vectors, matched.topics)
    further = _with_further(matched.topics, formed.pages, placer, space)
    found = dict(zip(formed.numbers, further, strict=True))
    earlier = {topic: number for number, topic in enumerate(previous.ids) if matched.pins}
    rest = [number for number in range(len(corpus.keys)) if number not in found]
    for numbers in tools.in_chunks(rest, "assigning the rest", 512):
        pages = tools.encoder.embed_windows(corpus.texts(numbers))
        placed = placer.place(space(mean_pool(pages)))
        had = (previous.topics.get(corpus.keys[number], "") for number in numbers)
        before = np.array([earlier.get(topic, NONE) for topic in had])
        main = np.where((before == NONE) | (placed >= len(earlier)), placed, before)
        found.update(zip(numbers, _with_further(main, pages, placer, space), strict=True))
    return [found[number] for number in range(len(corpus.keys))]


def _with_further(
    main: Groups, pages: Sequence[Floats], placer: Placer, space: Space
) -> list[Topics]:
    """A text has a further topic if it lies between two, or a part of it is clearly another's."""
    votes = placer.votes(space(mean_pool(pages)), CLOSE)
    votes[(votes < SECOND) | (main == NONE)[:, None]] = 0
    if long := [row for row, page in enumerate(pages) if len(page) > 1]:
        windows = placer.votes(space(np.vstack([pages[row] for row in long])), CLOSE_WINDOW)
        rows = np.repeat(long, [len(pages[row]) for row in long])
        np.maximum.at(votes, rows, np.where(windows >= CLEAR, windows, 0))
    found: list[Topics] = []
    for topic, row in zip(main.tolist(), votes, strict=True):
        further = sorted(set(np.flatnonzero(row).tolist()) - {topic}, key=lambda x: -row[x])
        found.append(tuple(x for x in (topic, *further) if x != NONE)[:MAX_TOPICS])
    return found
