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
from tagwell_streams.stages.drift.significance_tests import Thresholds, has_risen, mean_shift

WINDOW_BLOCKS = (1, 2, 4, 8, 12)
"""Window sizes. A large change soon shows in a short window, and a small one in a long window."""
TESTS = 7 * len(WINDOW_BLOCKS)
"""The most tests that one block leads to, counting those of all labels as one."""
MIN_RECORDS = 15
MIN_EMBEDDINGS_BEFORE = 100
"""Embeddings need a longer baseline, since their covariance has to be estimated."""
SHORT_RATIO = 1 / 3
"""A page is short below this share of the earlier median length."""
EMPTY_RATIO = 1 / 10
"""A page is empty below this share. Short items, such as news briefs, may be a new subject."""
MIN_COPIES = 3
MAX_EXAMPLES = 5


@dataclass(frozen=True)
class Finding:
    """A detected change, with its likely cause and its evidence."""

    cause: Cause
    records: int
    signals: tuple[Signal, ...]
    examples: tuple[str, ...]


Evidence = tuple[Signal, list[str]]
"""A signal, and the keys of the records that show it."""


def check_corrections(blocks: Sequence[Block], thresholds: Thresholds) -> Finding | None:
    """Check whether corrections find the model wrong more often than before."""
    for before, now in _windows(blocks):
        evidence = [
            _rise_evidence("wrong", lambda observation: observation.wrong, before, now, thresholds)
        ]
        finding = _finding("model_worse", now, evidence)
        if finding:
            return finding
    return None


def check_template(blocks: Sequence[Block], thresholds: Thresholds) -> Finding | None:
    """Check whether pages have become short or alike. Other records have no such measures."""
    thresholds = _stricter(thresholds)
    copied = _copied_hashes(blocks)
    for before, now in _windows(blocks):
        evidence = [
            _rise_evidence(
                "alike", lambda observation: observation.likeness in copied, before, now, thresholds
            ),
            _rise_evidence("short", _shorter_than(before, SHORT_RATIO), before, now, thresholds),
        ]
        finding = _finding("broken_template", now, evidence)
        if finding:
            return finding
    return None


def check_promotion(blocks: Sequence[Block], model: str, thresholds: Thresholds) -> Finding | None:
    """Check whether a new model version abstains far more than the one before it."""
    seen = list(chain.from_iterable(blocks))
    now = [observation for observation in seen if observation.model == model]
    earlier = [observation for observation in seen if observation.model != model]
    before = [observation for observation in earlier if observation.model == earlier[-1].model]
    # Past its first blocks, a rise is more likely the records' doing.
    if min(len(before), len(now)) < MIN_RECORDS or len(now) > 2 * len(blocks[-1]):
        return None
    thresholds = _stricter(thresholds)
    return _finding(
        "model_worse", now, [_rise_evidence("abstained", _abstained, before, now, thresholds)]
    )


def check_subjects(blocks: Sequence[Block], model: str, thresholds: Thresholds) -> Finding | None:
    """Check whether the records' embeddings, labels or confidences have changed.

    Pages that may be broken are left out, or a new cookie wall would look like a new subject.
    """
    copied = _copied_hashes(blocks)
    is_empty = _shorter_than(list(chain.from_iterable(blocks)), EMPTY_RATIO)
    intact = [
        [
            observation
            for observation in block
            if observation.likeness not in copied and not is_empty(observation)
        ]
        for block in blocks
    ]
    for before, now in _windows(intact):
        evidence = [_embedding_evidence(before, now, thresholds)]
        # Embeddings outlast a promotion, but another version gives other answers.
        old = [observation for observation in before if observation.model == model]
        new = [observation for observation in now if observation.model == model]
        if min(len(old), len(new)) >= MIN_RECORDS:
            evidence += [
                *_label_evidence(old, new, thresholds),
                _rise_evidence("abstained", _abstained, old, new, thresholds),
                _rise_evidence("doubtful", _less_confident_than(old), old, new, thresholds),
            ]
        finding = _finding("new_subject", now, evidence)
        if finding:
            return finding
    return None


def _stricter(thresholds: Thresholds) -> Thresholds:
    """Return thresholds that need twice the change in a share."""
    return replace(thresholds, min_share_change=2 * thresholds.min_share_change)


def _windows(blocks: Sequence[Block]) -> Iterator[tuple[Block, Block]]:
    """Yield the observations before each window and those in it, if both are enough."""
    for size in WINDOW_BLOCKS:
        before = list(chain.from_iterable(blocks[:-size]))
        now = list(chain.from_iterable(blocks[-size:]))
        if min(len(before), len(now)) >= MIN_RECORDS:
            yield before, now


def _finding(cause: Cause, now: Block, evidence: Sequence[Evidence | None]) -> Finding | None:
    """Combine any evidence into a finding, with example records from the first piece."""
    found = [piece for piece in evidence if piece]
    if not found:
        return None
    signals = tuple(signal for signal, _ in found)
    _, keys = found[0]
    return Finding(cause, len(now), signals, tuple(keys[:MAX_EXAMPLES]))


def _rise_evidence(
    name: str,
    predicate: Callable[[Observation], bool],
    before: Block,
    now: Block,
    thresholds: Thresholds,
) -> Evidence | None:
    """Return evidence if the share of the observations that meet a condition has risen."""
    earlier = sum(map(predicate, before))
    keys = [observation.key for observation in reversed(now) if predicate(observation)]
    if not has_risen(earlier, len(before), len(keys), len(now), thresholds):
        return None
    return Signal(name, round(earlier / len(before), 3), round(len(keys) / len(now), 3)), keys


def _label_evidence(before: Block, now: Block, thresholds: Thresholds) -> Iterator[Evidence]:
    """Yield evidence for each label whose share rose or fell, the largest rise first."""
    old = Counter(label for observation in before for label in observation.labels)
    new = Counter(label for observation in now for label in observation.labels)
    labels = old + new
    # This is Bonferroni's correction, for two one-sided tests of each label.
    thresholds = replace(thresholds, max_p_value=thresholds.max_p_value / max(1, 2 * len(labels)))
    for label in sorted(labels, key=lambda label: old[label] / len(before) - new[label] / len(now)):
        rose = has_risen(old[label], len(before), new[label], len(now), thresholds)
        if rose or has_risen(new[label], len(now), old[label], len(before), thresholds):
            share_before = round(old[label] / len(before), 3)
            share_now = round(new[label] / len(now), 3)
            keys = [
                observation.key
                for observation in reversed(now)
                if (label in observation.labels) == rose
            ]
            yield Signal(f"label:{label}", share_before, share_now), keys


def _embedding_evidence(before: Block, now: Block, thresholds: Thresholds) -> Evidence | None:
    """Return evidence if the mean embedding has shifted, in the space of the latest sketch."""
    space = next(
        (observation.sketch[:SKETCH_SPACE] for observation in reversed(now) if observation.sketch),
        b"",
    )
    old = _sketches(before, space)
    new = _sketches(now, space)
    if len(old) < MIN_EMBEDDINGS_BEFORE or len(new) < MIN_RECORDS:
        return None
    shift = mean_shift(list(old.values()), list(new.values()), thresholds)
    if shift is None:
        return None
    distance, rows = shift
    keys = list(new)
    return Signal("embedding", 0, round(distance, 2)), [keys[row] for row in rows]


def _sketches(block: Block, space: bytes) -> dict[str, bytes]:
    """Return each record's sketch, if it is from this embedding space."""
    return {
        observation.key: observation.sketch[SKETCH_SPACE:]
        for observation in block
        if observation.sketch and observation.sketch.startswith(space)
    }


def _copied_hashes(blocks: Sequence[Block]) -> set[int]:
    """Return the MinHashes that several pages of one block share."""
    copied = set()
    for block in blocks:
        for min_hash, count in Counter(observation.likeness for observation in block).items():
            if min_hash is not None and count >= MIN_COPIES:
                copied.add(min_hash)
    return copied


def _shorter_than(before: Block, share: float) -> Callable[[Observation], bool]:
    """Return a test for pages shorter than this share of the median length of `before`."""
    cut = share * median([observation.length or 0 for observation in before] or [0])
    return lambda observation: (observation.length or 0) < cut


def _less_confident_than(before: Block) -> Callable[[Observation], bool]:
    """Return a test for answers less confident than three quarters of those in `before`."""
    cut = sorted(observation.confidence for observation in before)[len(before) // 4]
    return lambda observation: observation.confidence < cut


def _abstained(observation: Observation) -> bool:
    return not observation.labels
