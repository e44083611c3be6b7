"""Repairs a slip of one letter in a word that the taxonomy uses: "Procurment Manger"."""

import re

from rapidfuzz import process
from rapidfuzz.distance import OSA

from tagwell_models.backends.network import Network
from tagwell_models.taxonomy.tree import Taxonomy

WORD = re.compile(r"[^\W\d_]{6,30}")
"""Shorter words are too often one letter from another real word."""
MAX_TEXT_LENGTH = 300


class TypoCorrector:
    def __init__(self, taxonomy: Taxonomy, network: Network) -> None:
        self._network = network
        spelled = " ".join(text for x in taxonomy for text in (x.name, *x.aliases)).lower()
        self._words = sorted(set(WORD.findall(spelled)))
        described = " ".join(x.description for x in taxonomy).lower()
        self._valid_words = {*self._words, *WORD.findall(described)}

    def repair(self, text: str) -> str:
        """Return the text with its typos corrected. A long text is left as it is."""
        return WORD.sub(self._repair, text) if len(text) <= MAX_TEXT_LENGTH else text

    def _repair(self, match: re.Match[str]) -> str:
        word = match[0].lower()
        # A word that the encoder has a token for is real: "resident" is no slip for "president".
        if word in self._valid_words or len(self._network.tokenize(word).ids) == 1:
            return match[0]
        near = process.extract(word, self._words, scorer=OSA.distance, score_cutoff=1)
        # Another letter, or another ending, makes a real word more often than a slip does.
        corrections = [
            known
            for known, _, _ in near
            if (known[0], known[-1]) == (word[0], word[-1])
            and (len(known) != len(word) or sorted(known) == sorted(word))
        ]
        return corrections[0] if len(corrections) == 1 else match[0]
