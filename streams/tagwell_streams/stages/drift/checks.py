"""Compares a series' last blocks with those before, and names the likely cause of a difference."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from statistics import median

from tagwell_models.results import SKETCH_SPACE
from tagwell_streams.events import Cause, Signal
from tagwell_streams.messages import Observation
from tagwell_streams.stages.drift.history import Block
from tagwell_streams.stages.drift.statistics import Bar, has_risen, move

WINDOWS = (1, 2, 4, 8, 12)
"""In blocks. A large change shows in a short window soon, and a small one in a long window."""
TESTS = 7 * len(WINDOWS)
"""The most that one block leads to, with the labels as one."""
FEWEST = 15
MIN_BEFORE = 100
"""For the embeddings, whose spread in every direction has to be known."""
SHORT = 1 / 3
"""Of the median length before."""
EMPTY = 1 / 10
"""Of the median length. Short items, such as news briefs, may well be a new subject."""
COPIES = 3
EXAMPLES = 5


@dataclass(frozen=True)
class Finding:
    cause: Cause
    records: int
    signals: tuple[Signal, ...]
    examples: tuple[str, ...]


Evidence = tuple[Signal, list[str]]
"""With the keys of the records that show it."""


def check_corrections(blocks: Sequence[Block], bar: Bar) -> Finding | None:
    for before, now in _windows(blocks):
        if found := _finding(
            "model_worse", now, [_rise("wrong", lambda x: x.wrong, before, now, bar)]
        ):
            return found
    return None


def check_template(blocks: Sequence[Block], bar: Bar) -> Finding | None:
    """Only pages have a length and a likeness."""
    bar, copied = replace(bar, share=2 * bar.share), _copied(blocks)
    for before, now in _windows(blocks):
        evidence = [
            _rise("alike", lambda x: x.likeness in copied, before, now, bar),
            _rise("short", _shorter_than(before, SHORT), before, now, bar),
        ]
        if found := _finding("broken_template", now, evidence):
            return found
    return None


def check_promotion(blocks: Sequence[Block], model: str, bar: Bar) -> Finding | None:
    """A new version that abstains far more than the one before it."""
    seen = list(chain.from_iterable(blocks))
    now = [x for x in seen if x.model == model]
    earlier = [x for x in seen if x.model != model]
    before = [x for x in earlier if x.model == earlier[-1].model]
    # Past its first blocks, a rise is more likely the records' doing.
    if min(len(before), len(now)) < FEWEST or len(now) > 2 * len(blocks[-1]):
        return None
    bar = replace(bar, share=2 * bar.share)
    return _finding("model_worse", now, [_rise("abstained", _abstained, before, now, bar)])


def check_subjects(blocks: Sequence[Block], model: str, bar: Bar) -> Finding | None:
    """Pages that may be broken are left out, or a wall that is going up would be a new subject."""
    copied, is_empty = _copied(blocks), _shorter_than(list(chain.from_iterable(blocks)), EMPTY)
    sound = [[x for x in block if x.likeness not in copied and not is_empty(x)] for block in blocks]
    for before, now in _windows(sound):
        evidence = [_embedding(before, now, bar)]
        # Embeddings outlast a promotion, but another version gives other answers.
        old, new = ([x for x in side if x.model == model] for side in (before, now))
        if min(len(old), len(new)) >= FEWEST:
            evidence += [
                *_labels(old, new, bar),
                _rise("abstained", _abstained, old, new, bar),
                _rise("doubtful", _less_confident_than(old), old, new, bar),
            ]
        if found := _finding("new_subject", now, evidence):
            return found
    return None


def _windows(blocks: Sequence[Block]) -> Iterator[tuple[Block, Block]]:
    for size in WINDOWS:
        before, now = (list(chain.from_iterable(x)) for x in (blocks[:-size], blocks[-size:]))
        if min(len(before), len(now)) >= FEWEST:
            yield before, now


def _finding(cause: Cause, now: Block, evidence: Sequence[Evidence | None]) -> Finding | None:
    if not (found := [x for x in evidence if x]):
        return None
    return Finding(cause, len(now), tuple(x for x, _ in found), tuple(found[0][1][:EXAMPLES]))


def _rise(
    name: str, has: Callable[[Observation], bool], before: Block, now: Block, bar: Bar
) -> Evidence | None:
    earlier, keys = sum(map(has, before)), [x.key for x in reversed(now) if has(x)]
    if not has_risen(earlier, len(before), len(keys), len(now), bar):
        return None
    return Signal(name, round(earlier / len(before), 3), round(len(keys) / len(now), 3)), keys


def _labels(before: Block, now: Block, bar: Bar) -> Iterator[Evidence]:
    old, new = (Counter(label for x in block for label in x.labels) for block in (before, now))
    labels = old + new
    bar = replace(bar, chance=bar.chance / max(1, 2 * len(labels)))
    for label in sorted(labels, key=lambda x: old[x] / len(before) - new[x] / len(now)):
        was, is_now = (old[label], len(before)), (new[label], len(now))
        if (rose := has_risen(*was, *is_now, bar)) or has_risen(*is_now, *was, bar):
            shares = (round(count / among, 3) for count, among in (was, is_now))
            keys = [x.key for x in reversed(now) if (label in x.labels) == rose]
            yield Signal(f"label:{label}", *shares), keys


def _embedding(before: Block, now: Block, bar: Bar) -> Evidence | None:
    space = next((x.sketch[:SKETCH_SPACE] for x in reversed(now) if x.sketch), b"")
    old, new = (
        {x.key: x.sketch[SKETCH_SPACE:] for x in side if x.sketch and x.sketch.startswith(space)}
        for side in (before, now)
    )
    if len(old) < MIN_BEFORE or len(new) < FEWEST:
        return None
    if not (moved := move(list(old.values()), list(new.values()), bar)):
        return None
    keys = list(new)
    return Signal("embedding", 0, round(moved[0], 2)), [keys[row] for row in moved[1]]


def _copied(blocks: Sequence[Block]) -> set[int]:
    counts = (Counter(x.likeness for x in block) for block in blocks)
    return {x for count in counts for x in count if x is not None and count[x] >= COPIES}


def _shorter_than(before: Block, share: float) -> Callable[[Observation], bool]:
    cut = share * median([x.length or 0 for x in before] or [0])
    return lambda x: (x.length or 0) < cut


def _less_confident_than(before: Block) -> Callable[[Observation], bool]:
    """Than three quarters of those before."""
    cut = sorted(x.confidence for x in before)[len(before) // 4]
    return lambda x: x.confidence < cut


def _abstained(observation: Observation) -> bool:
    return not observation.labels
