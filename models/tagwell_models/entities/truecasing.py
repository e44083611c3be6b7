"""Truecasing: restores the usual letter case of headlines and of text in one case.

A cased model takes every capital for a sign of a name, and finds no name without one.
"""

import unicodedata
from collections.abc import Mapping
from functools import lru_cache, partial

from tagwell_models.entities.passage import Passage

ENDINGS = ("", "s", "es", "e", "ed", "d", "ing", "er", "ers", "ly")
MAX_CACHED_WORDS = 20_000
CASES = (str.islower, str.istitle, str.isupper, str.isdigit, str.isalnum, bool)


def case_of(word: str) -> int:
    """Return the index of the first of `CASES` that holds for a word, which must not be empty."""
    return next(index for index, holds in enumerate(CASES) if holds(word))


class Lexicon:
    """Tells common words from rare ones by a cased tokenizer's vocabulary.

    `ranks` gives each token's id, which is lower for commoner tokens.
    """

    def __init__(self, ranks: Mapping[str, int]) -> None:
        self._ranks = ranks
        self.is_cased = "the" in ranks and "The" in ranks
        # Not a cached method: that cycle would hold the vocabulary after its version is unloaded.
        self._is_inflected = lru_cache(MAX_CACHED_WORDS)(partial(_is_inflected, ranks))

    def is_common(self, word: str) -> bool:
        """Say whether this may be an ordinary word. With no vocabulary to ask, any word may."""
        word = word.lower()
        if not self.is_cased:
            return word.isalpha()
        if word in self._ranks:
            return True
        return word.capitalize() not in self._ranks and self._is_inflected(word)

    def is_rare(self, word: str) -> bool:
        return self.is_cased and self.usual_form(word) is None

    def usual_form(self, word: str) -> str | None:
        """Return the word in its commonest letter case, or None if it is unknown."""
        forms = (word.lower(), word.capitalize(), word.upper())
        known = [form for form in forms if form in self._ranks]
        if known:
            return min(known, key=self._ranks.__getitem__)
        return word.lower() if self.is_common(word) else None


def _is_inflected(ranks: Mapping[str, int], word: str) -> bool:
    """Say whether the vocabulary has this word with another ending."""
    stems = {word.removesuffix(ending) for ending in ENDINGS}
    return any(stem + ending in ranks for stem in stems if len(stem) > 3 for ending in ENDINGS)


def restore_case(passage: Passage, lexicon: Lexicon) -> list[str]:
    """Return each word as the model should read it."""
    # NFC, since the model has never seen an accent apart from its letter.
    words = passage.word_texts.copy()
    if not unicodedata.is_normalized("NFC", passage.text):
        words = [unicodedata.normalize("NFC", word) for word in words]
    if not lexicon.is_cased:
        return words
    forms_in_text = {}
    if passage.headlines:
        forms_in_text = {
            words[i].lower(): words[i] for i in sorted(passage.case_informative, reverse=True)
        }
    for sentence in passage.sentences:
        written = passage.written(sentence)
        if sentence in passage.headlines:
            for i in sentence:
                words[i] = _truecase_headline_word(
                    words[i], written.isupper(), forms_in_text, lexicon
                )
        elif written.islower():
            for i in sentence:
                if len(words[i]) > 2 and not lexicon.is_common(words[i]):
                    words[i] = lexicon.usual_form(words[i]) or words[i]
        else:
            continue
        first = words[sentence.start]
        words[sentence.start] = first.capitalize() if first.islower() else first
    return words


def _truecase_headline_word(
    word: str, all_caps: bool, forms_in_text: Mapping[str, str], lexicon: Lexicon
) -> str:
    """Return a headline's word in the case that the running text or the vocabulary gives it."""
    if not all_caps and not word.istitle():
        return word
    if len(word) == 1:
        return word.lower() if word in "AS" else word
    known = forms_in_text.get(word.lower()) or lexicon.usual_form(word)
    if known:
        return known
    return word if len(word) <= 3 else word.capitalize()
