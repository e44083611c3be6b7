"""Compares a typed name with a company's name, and a name with a domain."""

import enum
import re
from functools import lru_cache
from itertools import dropwhile

from rapidfuzz.distance import OSA, LCSseq

from tagwell_models.entities.name_normalization import (
    LEGAL_FORMS,
    NAMESAKES,
    Words,
    have_other_legal_forms,
    name_words,
)
from tagwell_models.languages import SYLLABLE
from tagwell_streams.accounts import vocabulary
from tagwell_streams.accounts.names import (
    MAX_CACHED,
    Name,
    consonants,
    is_distinctive,
    is_listed_trade_word,
    is_trade_word,
    phonetic,
    phonetic_key,
)

MIN_TYPO_LENGTH = 5
MIN_SUBSTITUTION_LENGTH = 7
"""In a shorter word, one other letter too often makes another name: Vertex and Vortex."""
MIN_TWO_TYPOS_LENGTH = 11
MAX_CHANGED_WORDS = 2
MIN_ACRONYM_LENGTH = 3
MIN_SHORT_FORM_LENGTH = 4
MAX_SHORT_STEM = 8
"""A longer stem is rare enough to be recognised by itself, even with a typo."""
_UMLAUT = re.compile(r"(?<=[aou])e|(?<=a)a")


class Likeness(enum.IntEnum):
    """How a typed name relates to a company's. A higher value is stronger evidence."""

    NONE = 0
    ACRONYM = 1
    SHORT_FORM = 2
    """One has left out the other's last words."""
    SPELLING = 3
    """They differ by typos, abbreviations or their script."""
    BRANCH = 4
    """The typed name adds a country or a region."""
    VARIANT = 5
    """They differ by small words, group words, word order or the spelling of an umlaut."""
    EXACT = 6
    """They differ at most by case, accents, punctuation and the legal form."""


class Fit(enum.IntEnum):
    """How well a name explains the label of a domain."""

    NONE = 0
    PARTIAL = 1
    """The label is the name's first words, or their initials or beginnings."""
    WHOLE = 2


def likeness(typed: Name, known: Name) -> Likeness:
    """Compare what a registrant typed with one of a company's names."""
    is_namesake = not NAMESAKES.isdisjoint(["".join(typed.written), "".join(known.written)])
    if is_namesake and have_other_legal_forms(typed.written, known.written):
        return Likeness.NONE
    if typed.key == known.key:
        return Likeness.EXACT
    if _is_variant(typed.core, known.core):
        return Likeness.VARIANT
    if _is_variant(typed.without_place, known.core):
        return Likeness.BRANCH
    if _is_respelling(typed, known):
        return Likeness.SPELLING
    if _is_short_form(typed.without_place, known):
        return Likeness.SHORT_FORM
    if _is_acronym(typed, known) or _is_acronym(known, typed):
        return Likeness.ACRONYM
    return Likeness.NONE


def is_brand(typed: Name, label: Name) -> bool:
    """Return whether a typed name is the label of a company's domain."""
    words = typed.without_place
    is_same = "".join(words) == label.key
    is_romanised = not typed.is_latin and phonetic_key(words) == phonetic_key(label.words)
    # "Telekom" is no misspelt trade word if a company has it as its domain.
    is_coined = len(words) == 1 and is_trade_word(words[0]) and not is_listed_trade_word(words[0])
    return (is_same or is_romanised) and (is_coined or is_distinctive(words))


def _is_variant(typed: Words, known: Words) -> bool:
    first = "".join(typed)
    second = "".join(known)
    if first == second:
        return is_distinctive(typed) or len(typed) > 1
    if sorted(typed) == sorted(known):
        # "University of Leeds" is "Leeds University", but "Stanley Morgan" is another firm.
        return any(map(is_trade_word, typed))
    return len(first) >= MIN_TYPO_LENGTH and without_umlauts(first) == without_umlauts(second)


def without_umlauts(text: str) -> str:
    """Shorten the two letters that stand for an umlaut, so that "koehler" equals "kohler"."""
    return _UMLAUT.sub("", text)


def _is_respelling(typed: Name, known: Name) -> bool:
    if typed.is_latin != known.is_latin:
        first = phonetic_key(typed.core)
        second = phonetic_key(known.core)
        is_same = first == second and len(first) >= MIN_SHORT_FORM_LENGTH
        return is_same or _is_typo(first, second) or _have_same_consonants(typed.core, known.core)
    if SYLLABLE.search(typed.key):
        # One other syllable makes another word, so only the same reading counts, as traditional
        # and simplified characters have it.
        is_long = len(typed.key) >= MIN_SHORT_FORM_LENGTH
        return is_long and phonetic_key(typed.core) == phonetic_key(known.core)
    words = typed.without_place if len(typed.core) > len(known.core) else typed.core
    if len(words) != len(known.core):
        joined = "".join(words)
        is_long = len(joined) > MIN_SUBSTITUTION_LENGTH and len(words[-1]) > 1
        return is_long and len(known.core[-1]) > 1 and _is_typo(joined, "".join(known.core))
    changed = [pair for pair in zip(words, known.core, strict=True) if pair[0] != pair[1]]
    others = [pair for pair in changed if not _is_typo(*pair)]
    return (
        len(changed) <= MAX_CHANGED_WORDS
        and len(others) < len(words)
        and all(_is_altered_trade_word(*pair) or _is_cut_short(typed, *pair) for pair in others)
    )


def _have_same_consonants(first: Words, second: Words) -> bool:
    """Return whether names in two scripts are one, as "マイクロン" and "Micron" are."""
    return consonants(first) is not None and consonants(first) == consonants(second)


def _is_typo(first: str, second: str) -> bool:
    """Return whether two words differ as a slip of the finger would make them."""
    length = max(len(first), len(second))
    if length < MIN_TYPO_LENGTH or _digits(first) != _digits(second):
        return False
    if phonetic(first) == phonetic(second):
        return True
    # Iceland is no misspelling of Ireland.
    if first[0] != second[0] or {first, second} <= vocabulary.places():
        return False
    distance = OSA.distance(first, second, score_cutoff=2)
    if distance != 1:
        # Two other letters at the end make another word: "electronic" and "electrical".
        return distance == 2 and length >= MIN_TWO_TYPOS_LENGTH and first[-2:] == second[-2:]
    if sorted(first) == sorted(second):
        return True
    if len(first) == len(second):
        return length >= MIN_SUBSTITUTION_LENGTH
    return length > MIN_TYPO_LENGTH


def _is_altered_trade_word(first: str, second: str) -> bool:
    """Return whether one word is a trade word, and the other its abbreviation or misspelling."""
    for word, altered in ((first, second), (second, first)):
        if not is_trade_word(word) or word[0] != altered[0] or len(altered) < MIN_ACRONYM_LENGTH:
            continue
        if word.startswith(altered) or OSA.distance(word.removesuffix("s"), altered) <= 1:
            return True
        is_contraction = LCSseq.similarity(word, altered) == len(altered)
        if is_contraction and not re.search("[aeiou]", altered[1:]):
            return True
    return False


def _is_cut_short(typed: Name, word: str, whole: str) -> bool:
    """Return whether a typed word is the start of another, with a full stop: "Ind."."""
    return whole.startswith(word) and f"{word}." in typed.text.casefold()


def _digits(word: str) -> list[str]:
    return [character for character in word if character.isdigit()]


def _is_short_form(typed: Words, known: Name) -> bool:
    if typed[: len(known.core)] == known.core:
        return is_distinctive(known.core) and _names_a_part(typed[len(known.core) :], known)
    joined = "".join(typed)
    if not is_distinctive(typed) or (joined.isascii() and len(joined) < MIN_ACRONYM_LENGTH):
        return False
    stem = "".join(known.stem)
    if joined == stem or (len(known.stem[0]) > MAX_SHORT_STEM and _is_typo(joined, stem)):
        return True
    if joined.isascii() != stem.isascii() and _have_same_consonants(typed, known.stem):
        return True
    kept = tuple(word for word in known.core if word in typed or not is_trade_word(word))
    if typed == kept and len(typed) > 1:
        return True
    # One short word says too little of a long name: "Summit" need not be "Summit Ridge Farms".
    min_words = 2 if len(known.stem) > 2 and len(joined) < MIN_SUBSTITUTION_LENGTH else 1
    starts = ("".join(known.core[:size]) for size in range(min_words, len(known.core)))
    return len(joined) >= MIN_SHORT_FORM_LENGTH and joined in starts


def _names_a_part(added: Words, known: Name) -> bool:
    """Return whether words after a company's name mean its branch or unit, and no other firm."""
    harmless = vocabulary.UNIT_WORDS | vocabulary.NEUTRAL_TRADE_WORDS
    if harmless.issuperset(added) or "".join(added) in vocabulary.cities():
        return True
    if not vocabulary.OTHER_BODY_WORDS.isdisjoint(added):
        return False
    # Few firms add to another's name of several words. Many add to one word: Acme Dental.
    return len(known.core) > 1 and known.is_latin and not any(map(str.isdigit, added))


def _is_acronym(short: Name, long: Name) -> bool:
    letters = short.letters
    # "Ace" is a word, whereas "ACE" and "ace" may be initials.
    is_word = letters.title() in short.text and re.search("[aeiou]", letters)
    return len(letters) >= MIN_ACRONYM_LENGTH and not is_word and letters in long.acronyms


def domain_fit(name: Name, label: str) -> Fit:
    """Say how well a name explains a domain's label, such as `acme-group` for "Acme Ltd"."""
    labels = bare_labels(label)
    if not labels.isdisjoint(map(phonetic_key, (name.words, name.core, name.without_place))):
        return Fit.WHOLE
    if not labels.isdisjoint(map(phonetic, name.acronyms)):
        return Fit.PARTIAL
    # "Banco Sol" may have bancosol.com or sol.com.
    for words in (name.core, tuple(dropwhile(is_trade_word, name.core))):
        if words and any(_abbreviates(bare, words) for bare in labels):
            return Fit.PARTIAL
    return Fit.NONE


def _abbreviates(label: str, words: Words) -> bool:
    """Return whether a label is the first word, or joins the beginnings of the first words."""
    if label == phonetic(words[0]):
        return is_distinctive(words[:1])
    words = tuple(map(phonetic, words))
    return len(label) > MIN_ACRONYM_LENGTH and any(
        _joins_beginnings(label[size:], words[1:])
        for size in range(1, min(len(label) - 1, len(words[0])) + 1)
        if label[:size] == words[0][:size]
    )


@lru_cache(MAX_CACHED)
def _joins_beginnings(rest: str, words: Words) -> bool:
    if not rest or not words:
        return not rest
    sizes = range(min(len(rest), len(words[0])) + 1)
    return any(
        _joins_beginnings(rest[size:], words[1:])
        for size in sizes
        if rest[:size] == words[0][:size]
    )


@lru_cache(MAX_CACHED)
def bare_labels(label: str) -> frozenset[str]:
    """Return a label's phonetic form, with and without additions such as "get", "-uk" or "inc"."""
    words = name_words(label)
    joined = "".join(words)
    labels = {joined}
    if len(words) > 1 and (words[-1] in vocabulary.country_codes() or _is_addition(words[-1])):
        labels.add("".join(words[:-1]))
    for cut in range(MIN_ACRONYM_LENGTH, len(joined) - 1):
        if _is_addition(joined[cut:]) and (len(joined) - cut > 2 or joined[cut:] in ("hq", "uk")):
            labels.add(joined[:cut])
    for prefix in vocabulary.DOMAIN_PREFIXES:
        if len(joined) - len(prefix) >= MIN_SHORT_FORM_LENGTH:
            labels.add(joined.removeprefix(prefix))
    return frozenset(map(phonetic, labels))


def _is_addition(word: str) -> bool:
    additions = (vocabulary.GROUP_WORDS, vocabulary.DOMAIN_SUFFIXES, LEGAL_FORMS)
    return any(word in words for words in (*additions, vocabulary.places()))
