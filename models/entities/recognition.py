"""Finds names with a token classifier. It knows nothing of the catalogue."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple, Protocol

import numpy as np

from models.entities.casing import Lexicon, restore_case
from models.entities.entity_types import type_of
from models.entities.names import words_of
from models.entities.passage import Passage, Span
from models.entities.spans import tidy_spans
from models.errors import TagwellError
from models.network import Floats, Network
from models.results import EntityType

WINDOW = 128
"""The most tokens of one run. These models learned on single sentences."""
MARGIN = 16
"""Tokens on each side of a cut that are read as context only."""
LEAST_FOR_COMMON_WORDS = 0.6
TOKENS_A_WORD = 12
"""Only a word's first token is labelled, so the rest of a very long one is not read."""


class Recognizer(Protocol):
    lexicon: Lexicon

    def recognize(self, passage: Passage) -> list[Span]:
        """In order, with no overlap."""


class _Sentence(NamedTuple):
    tokens: list[int]
    first_tokens: dict[int, int]
    """For each word of the passage that has tokens, the position of its first."""


class TokenClassifier:
    def __init__(self, network: Network, max_tokens: int) -> None:
        self._network = network
        self._max_tokens = max_tokens
        self.lexicon = Lexicon(network.tokenizer.get_vocab())
        self._types = label_types(network.spec.labels)
        self._kinds: list[EntityType | None] = [None, *sorted(set(filter(None, self._types)))]
        self._of_kind = np.array([[t == k for k in self._kinds] for t in self._types], np.float32)
        self._opens = np.array([x[:2] in ("B-", "S-", "U-") for x in network.spec.labels])

    def recognize(self, passage: Passage) -> list[Span]:
        sentences = list(self._tokenize(passage))
        spans: list[Span] = []
        for sentence, logits in zip(sentences, self._run(sentences), strict=True):
            spans += self._decode(passage, sentence, logits)
        spans = [span for span in tidy_spans(passage, spans) if self._is_likely(passage, span)]
        return tidy_spans(passage, [*spans, *self._repeats(passage, spans)])

    def _is_likely(self, passage: Passage, span: Span) -> bool:
        """Ordinary words are a name only with a capital, and if the model is fairly sure."""
        written = passage.text[span.start : span.end]
        if not self.lexicon.is_cased or not all(map(self.lexicon.is_common, words_of(written))):
            return True
        return span.confidence >= LEAST_FOR_COMMON_WORDS and not written.islower()

    def _repeats(self, passage: Passage, spans: Sequence[Span]) -> Iterator[Span]:
        """Each sentence is read alone, so a word may be found in one and missed in the next."""
        taken = {i for span in spans for i in passage.covering(span.start, span.end)}
        found = {passage.text[span.start : span.end]: span for span in spans}
        for i, word in enumerate(passage.words):
            span = found.get(word.text)
            if span and i not in taken and not self.lexicon.is_common(word.text):
                yield span._replace(start=word.start, end=word.end)

    def _tokenize(self, passage: Passage) -> Iterator[_Sentence]:
        words = restore_case(passage, self.lexicon)
        left = self._max_tokens
        for sentence in passage.sentences:
            line, starts = "", []
            for i in sentence:
                line += " " if line and passage.gap(i) else ""
                starts.append(len(line))
                line += _PLAIN_QUOTES.get(words[i], words[i])
            encoding = self._network.tokenize(line)
            owners = (sentence[bisect_right(starts, end - 1) - 1] for _, end in encoding.offsets)
            tokens: list[int] = []
            first_tokens = {}
            for word, pieces in groupby(zip(owners, encoding.ids, strict=True), lambda x: x[0]):
                if len(tokens) >= left:
                    break
                first_tokens[word] = len(tokens)
                tokens += [token for _, token in pieces][:TOKENS_A_WORD]
            left -= len(tokens)
            if tokens and any(map(str.isalpha, line)):
                yield _Sentence(tokens, first_tokens)

    def _run(self, sentences: Sequence[_Sentence]) -> Iterator[Floats]:
        """Each sentence's logits, a row for each token."""
        size = min(WINDOW, self._network.room)
        plans = [list(_windows(len(sentence.tokens), size)) for sentence in sentences]
        runs = [
            s.tokens[read] for s, plan in zip(sentences, plans, strict=True) for read, _ in plan
        ]
        outputs = iter(self._network.run(runs))
        skip = len(self._network.spec.prefix)
        for plan in plans:
            yield np.concatenate([next(outputs)[skip:][kept] for _, kept in plan])

    def _decode(self, passage: Passage, sentence: _Sentence, logits: Floats) -> Iterator[Span]:
        rows = logits[list(sentence.first_tokens.values())]
        chances = np.exp(rows - rows.max(axis=1, keepdims=True))
        chances /= chances.sum(axis=1, keepdims=True)
        by_kind = chances @ self._of_kind
        words = list(sentence.first_tokens)
        kinds = np.where(by_kind[:, 0] > 0.5, 0, by_kind[:, 1:].argmax(axis=1) + 1)
        opens = chances @ self._opens > (1 - by_kind[:, 0]) / 2
        groups: list[list[int]] = []
        for row in map(int, np.flatnonzero(kinds)):
            last = groups[-1][-1] if groups else row
            goes_on = last == row - 1 and not opens[row]
            kind = self._kinds[kinds[row]] if groups and kinds[last] == kinds[row] else None
            if goes_on or (kind and _is_one_name(passage, words[last], words[row], kind)):
                groups[-1].append(row)
            else:
                groups.append([row])
        for group in groups:
            votes = by_kind[group, 1:].mean(axis=0)
            start, end = passage.words[words[group[0]]].start, passage.words[words[group[-1]]].end
            yield Span(start, end, self._kinds[int(votes.argmax()) + 1], float(votes.max()))


_PLAIN_QUOTES = {"’": "'", "‘": "'", "“": '"', "”": '"'}


def label_types(labels: Sequence[str]) -> list[EntityType | None]:
    """None for "O", and for what is no name, such as a date."""
    types = [type_of(label) for label in labels]
    if not any(types):
        raise TagwellError(
            f"models.ner names a model with the labels {', '.join(labels[:12]) or '(none)'}, and "
            "none is a type of name. Choose one with labels such as PER, ORG and LOC."
        )
    return types


def _windows(length: int, size: int) -> Iterator[tuple[slice, slice]]:
    """The tokens that each run reads, and which of its rows count."""
    margin = min(MARGIN, size // 4)
    done = 0
    while done < length:
        start = max(0, min(done - margin, length - size))
        stop = min(start + size, length)
        until = stop if stop == length else stop - margin
        yield slice(start, stop), slice(done - start, until - start)
        done = until


def _is_one_name(passage: Passage, before: int, word: int, kind: EntityType) -> bool:
    """Whether two words of one type belong together, although the model opens a new name.

    It learned on text where "Rolls-Royce" and "J." are single words, whose pieces all carry the
    label of the first.
    """
    if word - before > 2:
        return False
    # Two firms or two people side by side, with no comma between, are rare.
    if word - before == 1 and kind in ("ORG", "PER") and passage.words[before].text.isalnum():
        return True
    written = passage.written(range(before, word + 1))
    earlier = [w.text for w in passage.words[max(0, word - 2) : word]]
    if kind == "PER" and len(earlier[0]) == 1 and earlier[0].isupper() and earlier[-1] == ".":
        return True
    # With "O" on the hyphen, "London-Paris" is two places.
    signs = "&'’." if kind == "LOC" and word - before == 2 else "&'’.-‐‑"
    return all(character.isalnum() or character in signs for character in written)
