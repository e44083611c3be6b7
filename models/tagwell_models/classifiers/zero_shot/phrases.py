"""Finds a label's names and aliases as whole words in a short text, such as a job title."""

import re
from functools import lru_cache

from tagwell_core.text import words
from tagwell_models.classifiers.exact_match import KnownValues
from tagwell_models.taxonomy.tree import Taxonomy

CLAUSE_END = re.compile(r"[,;|(@]|\s[-–—]\s|(?=\s(?:to|for|at|in|with)\s)", re.IGNORECASE)
ROLE_END = re.compile(r"[/&+]|\sand\s", re.IGNORECASE)


def has_phrase(text: str, phrase: str) -> bool:
    """Say whether a text has a phrase as whole words."""
    return _padded_words(phrase) in _padded_words(text)


@lru_cache(maxsize=1024)
def _padded_words(text: str) -> str:
    return f" {' '.join(words(text))} "


class PhraseLookup:
    """Finds labels by their phrases. Where a text has several, the taxonomy's order decides.

    Its last label is the general one, which any other overrules: "Senior Data Engineer" is senior.
    """

    def __init__(self, taxonomy: Taxonomy) -> None:
        self._rank = {label.id: rank for rank, label in enumerate(taxonomy)}
        self._phrases = {
            phrase: min(ids, key=self._rank.__getitem__)
            for phrase, ids in KnownValues.of(taxonomy).spellings.items()
        }
        self._max_phrase_words = max(map(len, self._phrases), default=0)

    def find(self, text: str) -> str | None:
        """Return the label of the first clause that has any phrase, or None."""
        # What follows the first clause is a field or a boss: "Assistant to the CFO".
        for clause in CLAUSE_END.split(text):
            found = [
                label for role in ROLE_END.split(clause) for label in self._labels_of_role(role)
            ]
            if found:
                return min(found, key=self._rank.__getitem__)
        return None

    def shares(self, text: str) -> dict[str, float]:
        """Return the share of the text that each label's phrase of several words covers."""
        tokens = words(text)
        spans = reversed(self._matches(tokens))
        return {
            label: (end - start) / len(tokens) for start, end, label in spans if end - start > 1
        }

    def _labels_of_role(self, role: str) -> list[str]:
        """Return the labels of one role in a title."""
        tokens = words(role)
        matches = self._matches(tokens)
        if "of" in tokens:
            # "Director of Partner Sales", but "Office of the CEO" names no role at all.
            before = tokens.index("of")
            tokens = tokens[:before]
            matches = [match for match in matches if match[0] < before]
        for _, end, label in matches:
            # The last word is the role and those before qualify it: "Partner Manager".
            if end >= len(tokens) and self._rank[label] < len(self._rank) - 1:
                return [label]
        return [label for _, _, label in matches]

    def _matches(self, tokens: tuple[str, ...]) -> list[tuple[int, int, str]]:
        """Return the start, end and label of each phrase.

        Of phrases that overlap the longest wins, so "Vice President" is not "President".
        """
        matches = []
        taken: set[int] = set()
        for length in range(min(self._max_phrase_words, len(tokens)), 0, -1):
            for start in range(len(tokens) - length + 1):
                span = range(start, start + length)
                label = self._phrases.get(tokens[start : span.stop])
                if label and taken.isdisjoint(span):
                    taken.update(span)
                    matches.append((start, span.stop, label))
        return matches
