"""Easy data augmentation (Wei and Zou, 2019), to fill up the labels that have few examples."""

import random
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import cycle, islice

from tagwell_trainers.data.examples import Example

Synonyms = Callable[[str], Sequence[str]]
CHANGED = 0.1
"""The share of a text's words that one copy changes."""
MAX_COPIES = 2
TRIES = 8


def replace(words: list[str], synonyms: Synonyms, rng: random.Random) -> None:
    if places := [i for i, word in enumerate(words) if synonyms(word)]:
        place = rng.choice(places)
        words[place] = rng.choice(synonyms(words[place]))


def insert(words: list[str], synonyms: Synonyms, rng: random.Random) -> None:
    if choices := [synonym for word in words for synonym in synonyms(word)]:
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
    """One of the four operations, on the longest field. The other fields keep their place."""
    fields = text.split("\n")
    longest = fields.index(max(fields, key=len))
    words = fields[longest].split()
    operation = rng.choice((replace, insert, swap, delete))
    for _ in range(max(1, round(CHANGED * len(words)))):
        operation(words, synonyms, rng)
    fields[longest] = " ".join(words)
    return "\n".join(fields)


def sources(examples: Sequence[Example], size: int) -> list[Example]:
    """The examples to copy, once for each copy, so that each label comes closer to `size`."""
    by_label = defaultdict(list)
    for example in examples:
        for label in example.labels:
            by_label[label].append(example)
    # Filling up is for balance: where all the labels are small, none is behind.
    size = min(size, max(map(len, by_label.values()), default=0))
    return [
        example
        for _, own in sorted(by_label.items())
        for example in islice(cycle(own), max(0, min(size - len(own), MAX_COPIES * len(own))))
    ]


def copies(
    originals: Sequence[Example],
    taken: set[str],
    synonyms_for: Callable[[Example], Synonyms],
    seed: int,
) -> Iterator[tuple[Example, Example]]:
    """Each original with a changed copy whose key is not `taken`, so it repeats no held-out row."""
    rng, taken = random.Random(seed), set(taken)
    for original in originals:
        synonyms = synonyms_for(original)
        for _ in range(TRIES):
            copy = Example(vary(original.text, synonyms, rng), original.labels)
            if copy.key not in taken:
                taken.add(copy.key)
                yield original, copy
                break
