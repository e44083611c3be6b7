"""Parses a company's name into the forms that are compared."""

import re
import unicodedata
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import dropwhile

import regex
from anyascii import anyascii
from rapidfuzz import process
from rapidfuzz.distance import OSA

from tagwell_models.entities.name_normalization import (
    MAX_NAME_LENGTH,
    Words,
    acronyms_of,
    base_name,
    name_words,
)
from tagwell_streams.accounts import vocabulary
from tagwell_streams.accounts.vocabulary import GROUP_WORDS, SMALL_WORDS, TRADE_WORDS

MAX_WORDS = 12
MAX_PARTS = 3
MAX_CACHED = 10_000
MIN_CORRECTED_LENGTH = 7
_LEADING_GROUP_WORDS = GROUP_WORDS - {"global", "worldwide", "international"}
_SPELLED_OUT_FORMS = ("company", "corporation", "incorporated")
_LONG_TRADE_WORDS = sorted(word for word in TRADE_WORDS if len(word) >= MIN_CORRECTED_LENGTH)
_UNSPACED_WORDS = f"{vocabulary.UNSPACED_GROUP_WORDS} {vocabulary.UNSPACED_TRADE_WORDS}".split()
_UNSPACED_WORD = re.compile(
    unicodedata.normalize("NFKD", f"({'|'.join(_UNSPACED_WORDS)}|ジャパン|코리아|中国$)")
)
_REGISTERED_CITY = regex.compile(r"^(?:\p{Han}{2,3}[市省]|北京|上海|深圳|广州|杭州)(?=.*公司$)")
"""A Chinese company's registered name starts with its city, and its everyday name may not."""
_CITY_SUFFIX = regex.compile(r"(?<=^\p{Han}{2,3})[市省]")
_LEGAL_PHRASE = re.compile(
    r"^บริษัท|จำกัด.*$|^c[oô]ng ty (c[oổ] ph[aầ]n|cp|tnhh)|^(fa\.|firma) ", re.IGNORECASE
)
"""Thai and Vietnamese legal forms, which are not single words, and the German for "Messrs"."""
_POSSESSIVE = re.compile(r"['’](?=[sS]\b)")
_PART_SEPARATOR = regex.compile(
    r"[()（）\[\]|/;,，]|\s[-–—]\s|\b(?:formerly|dba|aka|t/a)\b|\s(?:at|chez|bei|@)\s"
    r"|\s(?=[\p{Han}\p{Hangul}\p{Katakana}]+[部課室팀부]$)",
    regex.IGNORECASE,
)
_INNER_CAPITAL = regex.compile(r"(?<=\p{Ll}{3})(?=\p{Lu})")
_SAME_SOUNDS = {
    **{"ae": "a", "oe": "o", "ue": "u", "kh": "h", "ph": "f", "x": "ks"},
    **{"c": "k", "q": "k", "j": "i", "y": "i", "w": "v", "z": "s"},
}
_SOUND = re.compile("|".join(_SAME_SOUNDS))
_REPEATED_LETTER = re.compile(r"([a-z])\1+")
MIN_CONSONANTS = 4
_HAN = regex.compile(r"\p{Han}")
_SAME_CONSONANTS = str.maketrans("lgbd", "rkpt", "aeiouhv")
"""Scripts differ in which of these they tell apart, and some write vowels with "h" and "w"."""
_NOT_ALPHANUMERIC = re.compile(r"[^a-z0-9]")


@dataclass(frozen=True)
class Name:
    """One way to write a company's name. The examples are for "The Bank of Acme Group Ltd"."""

    text: str
    written: Words
    """Every word, without case or accents."""
    words: Words
    """The words without the article and the legal form: bank, of, acme, group."""

    @property
    def key(self) -> str:
        return "".join(self.words)

    @cached_property
    def core(self) -> Words:
        """The words without small words, and without a group word at either end: bank, acme."""
        words = self.words
        if len(words) > 2:
            # The last word stays, since it tells "Studio A" from "Studio E".
            words = (*(word for word in words[:-1] if word not in SMALL_WORDS), words[-1])
        while len(words) > 1 and words[-1] in GROUP_WORDS:
            words = words[:-1]
        if len(words) > 1 and words[0] in _LEADING_GROUP_WORDS:
            words = words[1:]
        return words

    @cached_property
    def without_place(self) -> Words:
        """The core without a country or region at its end, unless that is a part of the name."""
        for size in range(min(vocabulary.MAX_PLACE_WORDS, len(self.core) - 1), 0, -1):
            if "".join(self.core[-size:]) in vocabulary.places():
                rest = Name(self.text, self.written, base_name(self.core[:-size])).core
                return rest if is_distinctive(rest) else self.core
        return self.core

    @cached_property
    def stem(self) -> Words:
        """What is left once the trade words at both ends are dropped too, misspelt or not."""
        words = self.without_place
        while len(words) > 1 and is_trade_word(words[-1]):
            words = words[:-1]
        return tuple(dropwhile(is_trade_word, words)) or words

    @cached_property
    def acronyms(self) -> frozenset[str]:
        """The initials. They may count a legal form that is a whole word, as "BBC" does."""
        spelled_out = tuple(
            word for word in self.written if word in self.words or word in _SPELLED_OUT_FORMS
        )
        forms = {self.words, self.core, spelled_out}
        if _INNER_CAPITAL.search(self.text):
            forms.add(base_name(name_words(_INNER_CAPITAL.sub(" ", self.text))))
        acronyms = frozenset().union(*map(acronyms_of, forms))
        if len(self.core) > 2:
            # "TU Acme" stands for "Technical University of Acme".
            acronyms |= {"".join(word[0] for word in self.core[:-1]) + self.core[-1]}
        if len(self.words) == 3 and self.words[1] == "and":
            return acronyms | {f"{self.words[0][0]}and{self.words[2][0]}"}
        return acronyms

    @property
    def letters(self) -> str:
        """The name as it is compared with acronyms. "P&G" keeps its "and"."""
        return self.key if "&" in self.text else "".join(self.without_place)

    @property
    def is_latin(self) -> bool:
        return self.key.isascii()


@lru_cache(MAX_CACHED)
def parse_name(text: str, *, keep_city: bool = False) -> Name | None:
    """Return a text as a name, or None if it has no words or is too long for one."""
    if len(text) > MAX_NAME_LENGTH:
        return None
    plain = _LEGAL_PHRASE.sub("", _POSSESSIVE.sub("", text))
    without_city = _REGISTERED_CITY.sub("", plain)
    if not keep_city and without_city != plain:
        name = _name_of(text, without_city)
        # "北京银行" is not just any bank.
        if name and is_distinctive(name.core):
            return name
    return _name_of(text, _CITY_SUFFIX.sub("", plain))


def names_with_city(text: str) -> list[Name]:
    """Return a Chinese registered name as it reads with the city that `parse_name` leaves out."""
    name = parse_name(text, keep_city=True) if _REGISTERED_CITY.match(text) else None
    return [name] if name and name != parse_name(text) else []


def _name_of(text: str, plain: str) -> Name | None:
    written = name_words(plain)
    pieces = (piece for word in base_name(written) for piece in _UNSPACED_WORD.split(word))
    words = tuple(vocabulary.ABBREVIATIONS.get(piece, piece) for piece in pieces if piece)
    return Name(text, written, words) if 0 < len(words) <= MAX_WORDS else None


def name_parts(text: str) -> list[Name]:
    """Return the names that a text such as "Acme (formerly Apex), Sales" is made of, in order."""
    texts = _PART_SEPARATOR.split(text[:MAX_NAME_LENGTH])
    if len(texts) == 1:
        return []
    names = filter(None, (parse_name(part.strip()) for part in texts))
    return [name for name in names if is_distinctive(name.core)][:MAX_PARTS]


def is_listed_trade_word(word: str) -> bool:
    return word in TRADE_WORDS or word in GROUP_WORDS


@lru_cache(MAX_CACHED)
def is_trade_word(word: str) -> bool:
    """Return whether a word only says what a company does. A long one may have a typo."""
    if is_listed_trade_word(word):
        return True
    if len(word) < MIN_CORRECTED_LENGTH:
        return False
    return bool(process.extractOne(word, _LONG_TRADE_WORDS, scorer=OSA.distance, score_cutoff=1))


def is_distinctive(words: Words) -> bool:
    """Return whether these words say more than a trade, a place or a legal form."""
    return "".join(words) not in vocabulary.places() and not all(
        is_trade_word(word) or word in vocabulary.COMMON_WORDS for word in words
    )


@lru_cache(MAX_CACHED)
def phonetic(word: str) -> str:
    """Romanise a word, and merge the spellings of one sound, so that "Яндекс" equals "Yandex"."""
    # A small "tsu" only doubles the next consonant.
    composed = unicodedata.normalize("NFC", word).replace("ッ", "").replace("っ", "")
    plain = _NOT_ALPHANUMERIC.sub("", anyascii(composed).lower())
    merged = _SOUND.sub(lambda sound: _SAME_SOUNDS[sound[0]], plain)
    return _REPEATED_LETTER.sub(r"\1", merged) or word


def phonetic_key(words: Words) -> str:
    """Return the phonetic form of some words, whatever the spaces between them."""
    return phonetic("".join(words))


def consonants(words: Words) -> str | None:
    """Return what a name keeps when it is written by ear in another script, if that is enough.

    Chinese characters are chosen for their meaning too, so they give None.
    """
    kept = _REPEATED_LETTER.sub(r"\1", phonetic_key(words).translate(_SAME_CONSONANTS))
    return kept if len(kept) >= MIN_CONSONANTS and not _HAN.search("".join(words)) else None
