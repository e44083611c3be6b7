"""From each word's probability of each NER label to names. It knows nothing of the catalogue."""

from collections.abc import Iterator, Sequence
from typing import Protocol

import numpy as np

from tagwell_core.errors import TagwellError
from tagwell_models.arrays import Floats
from tagwell_models.entities.casing import Lexicon
from tagwell_models.entities.entity_types import type_of
from tagwell_models.entities.names import words_of
from tagwell_models.entities.passage import Passage, Span
from tagwell_models.entities.spans import tidy_spans
from tagwell_models.languages import is_foreign
from tagwell_models.results import EntityType

MIN_FOR_COMMON_WORDS = 0.6


class Recognizer(Protocol):
    lexicon: Lexicon

    def recognize(self, passages: Sequence[Passage]) -> list[list[Span]]:
        """Return each passage's names, in order and with no overlap."""


class WordLabeller(Protocol):
    lexicon: Lexicon
    labels: tuple[str, ...]

    def probabilities(self, passages: Sequence[Passage]) -> list[Floats]:
        """Return `(n_words, n_labels)` for each passage. A word that was not read has zeros."""


class SpanDecoder:
    def __init__(self, labeller: WordLabeller, languages: Sequence[str] | None = None) -> None:
        self._languages = languages
        self.lexicon = labeller.lexicon
        self._labeller = labeller
        types = label_types(labeller.labels)
        self._kinds: list[EntityType] = sorted(set(filter(None, types)))
        self._of_kind = np.array([[t == k for k in self._kinds] for t in types], np.float32)
        self._opens = np.array([x[:2] in ("B-", "S-", "U-") for x in labeller.labels])

    def recognize(self, passages: Sequence[Passage]) -> list[list[Span]]:
        foreign = [is_foreign(passage.text, self._languages) for passage in passages]
        readable = [x for x, skipped in zip(passages, foreign, strict=True) if not skipped]
        found = map(self.spans, readable, self._labeller.probabilities(readable))
        return [[] if skipped else next(found) for skipped in foreign]

    def spans(self, passage: Passage, probabilities: Floats) -> list[Span]:
        spans = tidy_spans(passage, self._decode(passage, probabilities))
        spans = [span for span in spans if self._is_likely(passage, span)]
        return tidy_spans(passage, [*spans, *self._repeats(passage, spans)])

    def _is_likely(self, passage: Passage, span: Span) -> bool:
        """Ordinary words are a name only with a capital, and if the model is fairly sure."""
        written = passage.text[span.start : span.end]
        if not self.lexicon.is_cased or not all(map(self.lexicon.is_common, words_of(written))):
            return True
        return span.confidence >= MIN_FOR_COMMON_WORDS and not written.islower()

    def _repeats(self, passage: Passage, spans: Sequence[Span]) -> Iterator[Span]:
        """A word may be found in one sentence and missed in the next."""
        taken = {i for span in spans for i in passage.covering(span.start, span.end)}
        found = {passage.text[span.start : span.end]: span for span in spans}
        for i, word in enumerate(passage.words):
            span = found.get(word.text)
            if span and i not in taken and not self.lexicon.is_common(word.text):
                yield span._replace(start=word.start, end=word.end)

    def _decode(self, passage: Passage, probabilities: Floats) -> Iterator[Span]:
        by_kind = probabilities @ self._of_kind
        named = by_kind.sum(axis=1)
        kinds, opens = by_kind.argmax(axis=1).tolist(), probabilities @ self._opens > named / 2
        groups: list[list[int]] = []
        for word in np.flatnonzero(named >= 0.5).tolist():
            if groups and (last := groups[-1][-1]) in passage.sentence_of(word):
                goes_on = last == word - 1 and not opens[word]
                kind = self._kinds[kinds[word]] if kinds[last] == kinds[word] else None
                if goes_on or (kind and _is_one_name(passage, last, word, kind)):
                    groups[-1].append(word)
                    continue
            groups.append([word])
        for group in groups:
            votes = by_kind[group].sum(axis=0)
            start, end = passage.words[group[0]].start, passage.words[group[-1]].end
            best = int(votes.argmax())
            yield Span(start, end, self._kinds[best], float(votes[best]) / len(group))


def softmax(logits: Floats) -> Floats:
    """Not SciPy's, which a model server would import for nothing else."""
    odds: Floats = np.exp(logits - logits.max(axis=1, keepdims=True))
    odds /= odds.sum(axis=1, keepdims=True)
    return odds


def label_types(labels: Sequence[str]) -> list[EntityType | None]:
    """None for "O", and for what is no name, such as a date."""
    types = [type_of(label) for label in labels]
    if not any(types):
        raise TagwellError(
            f"models.ner names a model with the labels {', '.join(labels[:12]) or '(none)'}, and "
            "none is a type of name. Choose one with labels such as PER, ORG and LOC."
        )
    return types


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
