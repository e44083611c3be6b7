"""Splits a text in any script into words and stems, for lexical matching and keywords."""

import unicodedata
from functools import lru_cache

import regex
import Stemmer
from icu4py.breakers import WordBreaker

from tagwell_core.text import words

SNOWBALL_ALGORITHMS = {
    "ar": "arabic",
    "ca": "catalan",
    "da": "danish",
    "de": "german",
    "el": "greek",
    "en": "english",
    "es": "spanish",
    "eu": "basque",
    "fi": "finnish",
    "fr": "french",
    "ga": "irish",
    "hi": "hindi",
    "hu": "hungarian",
    "hy": "armenian",
    "id": "indonesian",
    "it": "italian",
    "lt": "lithuanian",
    "ne": "nepali",
    "nl": "dutch",
    "no": "norwegian",
    "pl": "polish",
    "pt": "portuguese",
    "ro": "romanian",
    "ru": "russian",
    "sr": "serbian",
    "sv": "swedish",
    "ta": "tamil",
    "tr": "turkish",
}
MAX_WORD_LENGTH = 40

_UNSPACED = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]")
_PUNCTUATION = regex.compile(r"[^\x00-\x7f\P{P}]+")
"""Punctuation outside ASCII, such as ، । and 「, most of which `words` leaves on its word."""
_KOREAN_ENDING = regex.compile(
    r"(?<=\w\w)(?:(?:입|합|됩|했습|드립|습)니다|해주세요|하세요|하고|하는|해요|에서|에게|으로|부터|까지"
    r"|[은는이가을를의에와과로님])$"
)
"""Korean writes particles and common verb endings as part of the word before them."""


def segment(text: str) -> list[str]:
    """Return a text's words, in lower case and with their combining marks.

    Scripts that have no spaces, such as Chinese, Japanese and Thai, are split by ICU's
    dictionaries.
    """
    if text.isascii():
        return list(words(text))
    # Case folding leaves the dot of the Turkish İ behind as a combining mark.
    plain = unicodedata.normalize("NFC", text).replace("İ", "i")
    found: list[str] = []
    for word in words(_PUNCTUATION.sub(_space_unless_apostrophe, plain)):
        if _UNSPACED.search(word):
            found.extend(WordBreaker(word.encode(errors="replace").decode(), "und"))
        else:
            found.append(word)
    return found


def stems(text: str, language: str | None = "en") -> list[str]:
    """Return the stem of each of a text's words. See `stem` for `language`."""
    return [stem(word, language) for word in segment(text)]


@lru_cache(maxsize=50_000)
def stem(word: str, language: str | None = "en") -> str:
    """Return the stem of a word from `segment`.

    `language` is an ISO 639-1 code, and None is read as English. In a language that has no
    stemmer, a word is its own stem.
    """
    word = word[:MAX_WORD_LENGTH]
    if language == "ko":
        return _KOREAN_ENDING.sub("", word)
    algorithm = SNOWBALL_ALGORITHMS.get(language or "en")
    if algorithm is None:
        return word
    # A stemmer holds the word that it works on, so threads can't share one.
    stemmer = Stemmer.Stemmer(algorithm, maxCacheSize=0)
    return str(stemmer.stemWord(word.encode(errors="replace").decode())) or word


def _space_unless_apostrophe(punctuation: regex.Match[str]) -> str:
    return "'" if punctuation[0] == "’" else " "
