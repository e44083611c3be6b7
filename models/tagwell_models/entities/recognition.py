"""Decodes each word's NER label probabilities into spans. It knows nothing of the catalogue."""

from collections.abc import Iterator, Sequence
from typing import Protocol

import numpy as np

from tagwell_core.errors import TagwellError
from tagwell_models.arrays import Floats
from tagwell_models.entities.entity_types import type_of
from tagwell_models.entities.name_normalization import name_words
from tagwell_models.entities.passage import Passage, Span
from tagwell_models.entities.span_boundaries import fix_boundaries
from tagwell_models.entities.truecasing import Lexicon
from tagwell_models.results import EntityType

MIN_COMMON_WORD_CONFIDENCE = 0.6
MIN_NAME_PROBABILITY = 0.5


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
    def __init__(self, labeller: WordLabeller) -> None:
        self.lexicon = labeller.lexicon
        self._labeller = labeller
        types = label_types(labeller.labels)
        self._types: list[EntityType] = sorted(set(filter(None, types)))
        self._label_to_type = np.array([[t == k for k in self._types] for t in types], np.float32)
        self._is_begin_label = np.array(
            [label[:2] in ("B-", "S-", "U-") for label in labeller.labels]
        )

    def recognize(self, passages: Sequence[Passage]) -> list[list[Span]]:
        return list(map(self.spans, passages, self._labeller.probabilities(passages)))

    def spans(self, passage: Passage, probabilities: Floats) -> list[Span]:
        """Return a passage's names, given probabilities of shape `(n_words, n_labels)`."""
        spans = fix_boundaries(passage, self._decode(passage, probabilities))
        spans = [span for span in spans if self._is_likely(passage, span)]
        return fix_boundaries(passage, [*spans, *self._repeats(passage, spans)])

    def _is_likely(self, passage: Passage, span: Span) -> bool:
        """Accept ordinary words as a name only with a capital, and if the model is fairly sure."""
        written = passage.text[span.start : span.end]
        if span.confidence >= MIN_COMMON_WORD_CONFIDENCE and not written.islower():
            return True
        return not self.lexicon.is_cased or not all(
            map(self.lexicon.is_common, name_words(written))
        )

    def _repeats(self, passage: Passage, spans: Sequence[Span]) -> Iterator[Span]:
        """Yield the rare words that were found in one sentence and missed in another."""
        taken = {i for span in spans for i in passage.covering(span.start, span.end)}
        found = {passage.text[span.start : span.end]: span for span in spans}
        for i, word in enumerate(passage.words):
            span = found.get(word.text)
            if span and i not in taken and not self.lexicon.is_common(word.text):
                yield span._replace(start=word.start, end=word.end)

    def _decode(self, passage: Passage, probabilities: Floats) -> Iterator[Span]:
        """Group the words that are likely in a name, and give each group its likeliest type."""
        by_type = probabilities @ self._label_to_type
        in_name = by_type.sum(axis=1)
        kinds = by_type.argmax(axis=1).tolist()
        begins_name = probabilities @ self._is_begin_label > in_name / 2
        groups: list[list[int]] = []
        for word in np.flatnonzero(in_name >= MIN_NAME_PROBABILITY).tolist():
            if groups and groups[-1][-1] in passage.sentence_of(word):
                last = groups[-1][-1]
                continues = last == word - 1 and not begins_name[word]
                kind = self._types[kinds[word]] if kinds[last] == kinds[word] else None
                if continues or (kind and _is_one_name(passage, last, word, kind)):
                    groups[-1].append(word)
                    continue
            groups.append([word])
        for group in groups:
            votes = by_type[group].sum(axis=0) if len(group) > 1 else by_type[group[0]]
            best = int(votes.argmax())
            start = passage.words[group[0]].start
            end = passage.words[group[-1]].end
            yield Span(start, end, self._types[best], float(votes[best]) / len(group))


def softmax(logits: Floats) -> Floats:
    """Return the softmax of each row. A model server would import SciPy for nothing else."""
    probabilities: Floats = np.exp(logits - logits.max(axis=1, keepdims=True))
    probabilities /= probabilities.sum(axis=1, keepdims=True)
    return probabilities


def label_types(labels: Sequence[str]) -> list[EntityType | None]:
    """Return each label's entity type. It is None for "O" and for non-names such as dates."""
    types = [type_of(label) for label in labels]
    if not any(types):
        raise TagwellError(
            f"models.ner names a model with the labels {', '.join(labels[:12]) or '(none)'}, and "
            "none is a type of name. Choose one with labels such as PER, ORG and LOC."
        )
    return types


def _is_one_name(passage: Passage, before: int, word: int, kind: EntityType) -> bool:
    """Say whether two words of one type belong together, although the model opens a new name.

    It learned on text where "Rolls-Royce" and "J." are single words, whose pieces all carry the
    label of the first.
    """
    if word - before > 2:
        return False
    # Two firms or two people side by side, with no comma between, are rare.
    if word - before == 1 and kind in ("ORG", "PER") and passage.words[before].text.isalnum():
        return True
    written = passage.written(range(before, word + 1))
    earlier = passage.word_texts[max(0, word - 2) : word]
    if kind == "PER" and len(earlier[0]) == 1 and earlier[0].isupper() and earlier[-1] == ".":
        return True
    # With no spaces, this is two names side by side, or two with a word between.
    if written.isalnum():
        return False
    # With "O" on the hyphen, "London-Paris" is two places.
    signs = "&'’." if kind == "LOC" and word - before == 2 else "&'’.-‐‑"
    return all(character.isalnum() or character in signs for character in written)
