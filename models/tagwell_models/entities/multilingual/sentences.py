"""The sentences that the head is fitted on. In their files a name is marked as `[LOC Lisboa]`."""

import random
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

EXAMPLES = Path(__file__).with_name("examples")
TYPES = ("PER", "ORG", "LOC", "MISC")
LATIN_SCRIPT = frozenset({"de", "es", "fr", "it", "nl", "pl", "pt", "tr"})
BORROWED_NAME_SHARE = 0.4
"""The share of swapped names that come from another language with the same script."""
RECASED_SHARE = 0.06
"""The share of the sentences that are also read in capitals or in title case, as headlines are."""

_MARK = re.compile(rf"\[({'|'.join(TYPES)}) ([^\]]+)\]")


class LabelledSentence(NamedTuple):
    text: str
    names: list[tuple[int, int, str]]
    """The start, the end and the type of each name."""


def read_examples() -> dict[str, list[str]]:
    """Return the marked sentences of each language."""
    paths = sorted(EXAMPLES.glob("*.txt"))
    return {path.stem: path.read_text(encoding="utf-8").splitlines() for path in paths}


def training_sentences(
    rng: random.Random, extra: Sequence[LabelledSentence]
) -> list[LabelledSentence]:
    """Return the examples, their variations and any extra sentences, in a random order."""
    examples = read_examples()
    written = [parse(marked) for sentences in examples.values() for marked in sentences]
    sentences = [*written, *map(parse, with_swapped_names(examples, rng))]
    for text, names in rng.sample(written, int(RECASED_SHARE * len(written))):
        recased = rng.choice([text.upper(), text.title()])
        if len(recased) == len(text):
            sentences.append(LabelledSentence(recased, names))
    # Extra sentences are English, and must not drown what sets the other languages apart.
    sentences *= max(1, len(extra) // len(sentences))
    sentences += extra
    rng.shuffle(sentences)
    return sentences


def parse(marked: str) -> LabelledSentence:
    names = []
    removed = 0
    for mark in _MARK.finditer(marked):
        start = mark.start() - removed
        names.append((start, start + len(mark[2]), mark[1]))
        removed += len(mark[0]) - len(mark[2])
    return LabelledSentence(_MARK.sub(r"\2", marked), names)


def with_swapped_names(examples: dict[str, list[str]], rng: random.Random) -> list[str]:
    """Return each sentence that has names, with other names of the same types in their place."""
    marks: dict[tuple[str, str], list[str]] = defaultdict(list)
    for language, sentences in examples.items():
        for mark in _MARK.finditer("\n".join(sentences)):
            marks[language, mark[1]].append(mark[0])

    def swap(sentence: str, language: str) -> str:
        def other(mark: re.Match[str]) -> str:
            borrows = language in LATIN_SCRIPT and rng.random() < BORROWED_NAME_SHARE
            source = rng.choice(sorted(LATIN_SCRIPT)) if borrows else language
            return rng.choice(marks[source, mark[1]] or [mark[0]])

        return _MARK.sub(other, sentence)

    return [
        swap(sentence, language)
        for language, sentences in examples.items()
        for sentence in sentences
        if _MARK.search(sentence)
    ]
