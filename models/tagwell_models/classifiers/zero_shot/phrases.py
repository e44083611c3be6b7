"""Finds a label's names and aliases as whole words in a short text, such as a job title."""

import re

from tagwell_core.text import words
from tagwell_models.classifiers.exact_match import KnownValues
from tagwell_models.taxonomy.tree import Taxonomy

LONGEST_PHRASED = 1000
CLAUSE_END = re.compile(r"[,;|(@]|\s[-–—]\s|(?=\s(?:to|for|at|in|with)\s)", re.IGNORECASE)
ROLE_END = re.compile(r"[/&+]|\sand\s", re.IGNORECASE)


class Phrases:
    """Where a text has phrases of several labels, the taxonomy's order decides.

    Its last label is the general one, which any other overrules: "Senior Data Engineer" is senior.
    """

    def __init__(self, taxonomy: Taxonomy) -> None:
        self._rank = {label.id: rank for rank, label in enumerate(taxonomy)}
        self._phrases = {
            phrase: min(ids, key=self._rank.__getitem__)
            for phrase, ids in KnownValues.of(taxonomy).spellings.items()
        }
        self._longest = max(map(len, self._phrases), default=0)

    def find(self, text: str) -> str | None:
        # What follows the first clause is a field or a boss: "Assistant to the CFO".
        for clause in CLAUSE_END.split(text):
            if found := [label for role in ROLE_END.split(clause) for label in self._role(role)]:
                return min(found, key=self._rank.__getitem__)
        return None

    def shares(self, text: str) -> dict[str, float]:
        """How much of the text is each label's phrase of several words: "Senior Data Analyst"."""
        said = words(text)
        spans = reversed(self._matches(said))
        return {label: (end - start) / len(said) for start, end, label in spans if end - start > 1}

    def _role(self, role: str) -> list[str]:
        said = words(role)
        matches = self._matches(said)
        if "of" in said:
            # "Director of Partner Sales", but "Office of the CEO" names no role at all.
            before = said.index("of")
            said, matches = said[:before], [m for m in matches if m[0] < before]
        for _, end, label in matches:
            # The last word is the role and those before qualify it: "Partner Manager".
            if end >= len(said) and self._rank[label] < len(self._rank) - 1:
                return [label]
        return [label for _, _, label in matches]

    def _matches(self, said: tuple[str, ...]) -> list[tuple[int, int, str]]:
        """Of phrases that overlap, the longest: "Vice President" is not "President"."""
        matches = []
        taken: set[int] = set()
        for length in range(min(self._longest, len(said)), 0, -1):
            for start in range(len(said) - length + 1):
                span = range(start, start + length)
                label = self._phrases.get(said[start : span.stop])
                if label and taken.isdisjoint(span):
                    taken.update(span)
                    matches.append((start, span.stop, label))
        return matches
