"""Easy data augmentation (Wei and Zou, 2019), to fill up the labels that have few examples."""

import random
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import cycle, islice

from tagwell_trainers.data.examples import Example

Synonyms = Callable[[str], Sequence[str]]
CHANGED_SHARE = 0.1
"""The share of a text's words that one copy changes."""
MAX_COPIES = 2
"""The most augmented copies of one example for one label."""
MAX_ATTEMPTS = 8


def replace(words: list[str], synonyms: Synonyms, rng: random.Random) -> None:
    positions = [i for i, word in enumerate(words) if synonyms(word)]
    if positions:
        position = rng.choice(positions)
        words[position] = rng.choice(synonyms(words[position]))


def insert(words: list[str], synonyms: Synonyms, rng: random.Random) -> None:
    choices = [synonym for word in words for synonym in synonyms(word)]
    if choices:
        words.insert(rng.randint(0, len(words)), rng.choice(choices))


def swap(words: list[str], synonyms: Synonyms, rng: random.Random) -> None:
    if len(words) > 1:
        i, j = rng.sample(range(len(words)), 2)
        words[i], words[j] = words[j], words[i]


def delete(words: list[str], synonyms: Synonyms, rng: random.Random) -> None:
    # In a shorter value every word carries the label.
    if len(words) > 3:
        del words[rng.randrange(len(words))]


def vary(text: str, synonyms: Synonyms, rng: random.Random) -> str:
    """Apply one of the four operations to the longest field, and leave the others alone."""
    fields = text.split("\n")
    longest = fields.index(max(fields, key=len))
    words = fields[longest].split()
    operation = rng.choice((replace, insert, swap, delete))
    for _ in range(max(1, round(CHANGED_SHARE * len(words)))):
        operation(words, synonyms, rng)
    fields[longest] = " ".join(words)
    return "\n".join(fields)


def sources(examples: Sequence[Example], size: int) -> list[Example]:
    """Return the examples to copy, once for each copy, to bring each label closer to `size`."""
    by_label = defaultdict(list)
    for example in examples:
        for label in example.labels:
            by_label[label].append(example)
    # Filling up is for balance: where all the labels are small, none is behind.
    size = min(size, max(map(len, by_label.values()), default=0))
    originals: list[Example] = []
    for _, label_examples in sorted(by_label.items()):
        count = min(size - len(label_examples), MAX_COPIES * len(label_examples))
        originals.extend(islice(cycle(label_examples), max(0, count)))
    return originals


def copies(
    originals: Sequence[Example],
    taken: set[str],
    synonyms_for: Callable[[Example], Synonyms],
    seed: int,
) -> Iterator[tuple[Example, Example]]:
    """Yield each original with an augmented copy.

    No copy has a key in `taken`, so none repeats a held-out row.
    """
    rng = random.Random(seed)
    taken = set(taken)
    for original in originals:
        synonyms = synonyms_for(original)
        for _ in range(MAX_ATTEMPTS):
            copy = Example(vary(original.text, synonyms, rng), original.labels)
            if copy.key not in taken:
                taken.add(copy.key)
                yield original, copy
                break
