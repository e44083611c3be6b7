"""A group takes the id of one of the task's own labels if the live model says they are the same."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence

Opinions = Callable[[Sequence[str]], list[tuple[str, ...]]]
"""The labels that the live model accepts for each text."""
ASKED = 8
"""Documents of each group."""
OF_GROUP = 0.75
OF_LABEL = 0.6


def same_labels(
    groups: Mapping[int, Sequence[str]], opinions: Opinions, taken: Collection[str]
) -> dict[int, str]:
    """Most of the group must have the label, and most of the label's documents be in the group."""
    estimates: dict[int, dict[str, float]] = {}
    for group, texts in groups.items():
        answers = opinions(texts[:ASKED])
        votes = Counter(label for labels in answers for label in labels)
        estimates[group] = {x: n / len(answers) * len(texts) for x, n in votes.most_common()}
    found: dict[int, str] = {}
    for group, labels in estimates.items():
        for label, documents in labels.items():
            total = sum(other.get(label, 0) for other in estimates.values())
            if label not in taken and documents >= max(
                OF_GROUP * len(groups[group]), OF_LABEL * total
            ):
                found.setdefault(group, label)
    return found
