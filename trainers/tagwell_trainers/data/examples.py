"""Training examples, their folds, and the merging of duplicates."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Literal

import msgspec

from tagwell_core.errors import TagwellError
from tagwell_core.hashing import digest
from tagwell_core.text import text_key

FOLDS = 10
GATE = 0
"""The fold that no model is ever fitted to."""
MIN_TEXTS = 10
MAX_LISTED_LINES = 10
"""The most lines or labels that one message lists."""


class Example(msgspec.Struct, frozen=True, omit_defaults=True):
    text: str
    labels: tuple[str, ...]
    """In a task with single labels, more than one means that any of them may be right.

    A text with none is off-topic.
    """
    lines: tuple[int, ...] = ()
    """The line numbers of the text in the user's file."""
    by_model: bool = False
    """Whether discovery or an earlier model labelled it. If so, it is not a known value."""
    corrects: Literal["text", "record"] | None = None
    """What it corrects, if it is from the labels stream. A record's is not a known value."""
    overrules: tuple[str, ...] | None = None
    """The labels that a training file gave it, which come back if the correction is withdrawn."""

    @property
    def key(self) -> str:
        return text_key(self.text)

    @property
    def fold(self) -> int:
        """Return the fold by a hash of the text, so that it is the same in every run."""
        return int(self.key, 16) % FOLDS


def merge_duplicates(
    examples: Iterable[Example], multi_label: bool
) -> tuple[list[Example], list[Example]]:
    """Return one example for each text, in the order of their keys, and the conflicting ones.

    Where rows disagree, single labels go by the most votes, and multiple labels by half of them.
    """
    groups = defaultdict(list)
    for example in examples:
        groups[example.key].append(example)
    merged = []
    conflicts = []
    for _, group in sorted(groups.items()):
        votes = Counter(label for example in group for label in set(example.labels))
        off_topic_votes = sum(not example.labels for example in group)
        needed = len(group) / 2 if multi_label else max([off_topic_votes, *votes.values()])
        text = min(example.text for example in group)
        lines = tuple(sorted(line for example in group for line in example.lines))
        merged.append(
            Example(text, tuple(sorted(label for label in votes if votes[label] >= needed)), lines)
        )
        if len({frozenset(example.labels) for example in group}) > 1:
            conflicts.append(Example(text, tuple(sorted(votes)), lines))
    return merged, sorted(conflicts, key=lambda example: example.lines)


def can_generalise(examples: Sequence[Example], multi_label: bool) -> bool:
    """Return whether the examples are enough to train on, and not only to be looked up."""
    labels = {label for example in examples if example.fold != GATE for label in example.labels}
    n_texts = sum(multi_label or bool(example.labels) for example in examples)
    return n_texts >= MIN_TEXTS and len(labels) >= (1 if multi_label else 2)


def check_enough(examples: Sequence[Example], multi_label: bool) -> None:
    """Raise an error that lists what was found, if there is too little data to train on."""
    if can_generalise(examples, multi_label):
        return
    lines = lines_by_label(examples)
    details = [
        f"  {label}: {format_lines(line_numbers)}"
        for label, line_numbers in list(lines.items())[:MAX_LISTED_LINES]
    ]
    n_texts = sum(multi_label or bool(example.labels) for example in examples)
    problem = (
        f"Too little data: training needs at least {MIN_TEXTS} different labelled texts and "
        f"{'one label' if multi_label else 'two labels'}, and about five texts for each label. "
        f"Different texts found: {n_texts}; labels: {len(lines)}."
    )
    raise TagwellError("\n".join([problem, *details]))


def lines_by_label(examples: Iterable[Example]) -> dict[str, list[int]]:
    lines: dict[str, list[int]] = defaultdict(list)
    for example in examples:
        for label in example.labels:
            lines[label] += example.lines
    return dict(sorted(lines.items()))


def format_lines(lines: Sequence[int]) -> str:
    """Format line numbers for a message, such as "lines 3, 8 and 12 more"."""
    shown = ", ".join(map(str, sorted(lines)[:MAX_LISTED_LINES]))
    more = f" and {len(lines) - MAX_LISTED_LINES} more" if len(lines) > MAX_LISTED_LINES else ""
    return f"line{'s' if len(lines) > 1 else ''} {shown}{more}"


def data_hash(examples: Iterable[Example]) -> str:
    """Return a digest of the examples' texts and labels, in their order."""
    return digest(
        *(
            part
            for example in examples
            for part in (example.text, msgspec.json.encode(example.labels))
        )
    )
