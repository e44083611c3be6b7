"""Restores the usual letter case of headlines and of text in one case.

A cased model takes every capital for a sign of a name, and finds no name without one.
"""

import unicodedata
from collections.abc import Mapping

from tagwell_models.entities.passage import Passage

ENDINGS = ("", "s", "es", "e", "ed", "d", "ing", "er", "ers", "ly")


class Lexicon:
    """What a cased tokenizer's vocabulary knows of words. Its commoner entries come first."""

    def __init__(self, ranks: Mapping[str, int]) -> None:
        self._ranks = ranks
        self.is_cased = "the" in ranks and "The" in ranks

    def is_common(self, word: str) -> bool:
        """Whether this may be an ordinary word. With no vocabulary to ask, any word may."""
        word = word.lower()
        if not self.is_cased:
            return word.isalpha()
        if word in self._ranks:
            return True
        if word.capitalize() in self._ranks:
            return False
        stems = {word.removesuffix(ending) for ending in ENDINGS}
        return any(stem + e in self._ranks for stem in stems if len(stem) > 3 for e in ENDINGS)

    def is_rare(self, word: str) -> bool:
        return self.is_cased and self.usual_form(word) is None

    def usual_form(self, word: str) -> str | None:
        forms = [f for f in (word.lower(), word.capitalize(), word.upper()) if f in self._ranks]
        if forms:
            return min(forms, key=self._ranks.__getitem__)
        return word.lower() if self.is_common(word) else None


def restore_case(passage: Passage, lexicon: Lexicon) -> list[str]:
    """Each word as the model should read it."""
    # NFC, since the model has never seen an accent apart from its letter.
    words = [unicodedata.normalize("NFC", word.text) for word in passage.words]
    if not lexicon.is_cased:
        return words
    in_text = {words[i].lower(): words[i] for i in sorted(passage.telling, reverse=True)}
    for sentence in passage.sentences:
        written = passage.written(sentence)
        if sentence in passage.headlines:
            for i in sentence:
                words[i] = _in_headline(words[i], written.isupper(), in_text, lexicon)
        elif written.islower():
            for i in sentence:
                if len(words[i]) > 2 and not lexicon.is_common(words[i]):
                    words[i] = lexicon.usual_form(words[i]) or words[i]
        else:
            continue
        first = words[sentence.start]
        words[sentence.start] = first.capitalize() if first.islower() else first
    return words


def _in_headline(word: str, all_caps: bool, in_text: Mapping[str, str], lexicon: Lexicon) -> str:
    if not all_caps and not word.istitle():
        return word
    if len(word) == 1:
        return word.lower() if word in "AS" else word
    if known := in_text.get(word.lower()) or lexicon.usual_form(word):
        return known
    return word if len(word) <= 3 else word.capitalize()
