"""The normal form of a name: what "Coca Cola Co." and "The Coca-Cola Company" have in common."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import lru_cache

import regex

from tagwell_core.text import unescape_html
from tagwell_models.entities import legal_forms
from tagwell_models.entities.catalog import UNLINKED_PREFIX

Words = tuple[str, ...]
MAX_NAME_LENGTH = 200
"""The limit is in characters."""
MAX_CACHED_NAMES = 10_000


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


MAX_LEGAL_FORM_WORDS = 6

GROUP_WORDS = word_set("group holding holdings fc afc cf footballclub")
"""Last words that are added to and dropped from an organisation's name at will."""
TRADE_WORDS = word_set("""
    airlines airways automotive bank brands capital communications computer consulting electric
    electronics energy enterprises entertainment financial foods global healthcare industries
    insurance international laboratories labs media motor motors networks partners
    pharmaceuticals platforms resources semiconductor services software solutions stores systems
    technologies technology therapeutics ventures worldwide
""")
"""Last words that only say what a company does."""
_GENERIC_WORDS = GROUP_WORDS | TRADE_WORDS | word_set("health hospital medicine university")
SMALL_WORDS = word_set("a an and at da de del der des di du for in la le of on the to van von")

_ASCII_WORD = re.compile(r"[a-z0-9]+|&|(?<=[a-z0-9+])[+#](?![a-z0-9])")
_WORD = regex.compile(r"[\p{L}\p{N}][\p{L}\p{N}\p{M}]*|&|(?<=[\p{L}\p{N}+])[+#](?![\p{L}\p{N}])")
# Only Latin, Greek and Cyrillic accents: in other scripts a mark makes another word.
_IGNORED_MARKS = regex.compile(r"[\u0300-\u036f\ufe00-\ufe0f\p{Cf}]")
_NO_SIGNS = str.maketrans("", "", "™®©℠")
_PLAIN_LETTERS = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ð": "d", "ı": "i", "æ": "ae", "œ": "oe", "þ": "th"}
)
_POSSESSIVE = re.compile(r"['’][sS]$")
_JOINED_FORMS = "|".join(legal_forms.EITHER_END.replace(",", " ").split())
_JOINED_FORM = re.compile(rf"^(?:{_JOINED_FORMS})|(?:{_JOINED_FORMS}|公司)\s*$")


def name_words(name: str) -> Words:
    """Return the words without case, accents or punctuation. "Disney+" and "C#" keep their sign."""
    return _cached_words(name) if len(name) <= MAX_NAME_LENGTH else _normalize(name)


def _normalize(name: str) -> Words:
    # Only its capitals tell the Italian legal form from a spa.
    name = unescape_html(name).replace(" SpA", " S.p.A")
    if name.isascii():
        found = _ASCII_WORD.findall(name.lower())
    else:
        name = _JOINED_FORM.sub(r" \g<0> ", name)
        folded = unicodedata.normalize("NFKD", name.translate(_NO_SIGNS)).casefold()
        found = _WORD.findall(_IGNORED_MARKS.sub("", folded).translate(_PLAIN_LETTERS))
    return tuple("and" if word == "&" else word for word in found)


_cached_words = lru_cache(MAX_CACHED_NAMES)(_normalize)


def _keys_of(*listings: str) -> frozenset[str]:
    """Return the key of each item of some comma-separated lists."""
    return frozenset("".join(_normalize(item)) for item in ",".join(listings).split(","))


_BOTH_ENDS = (legal_forms.EITHER_END, legal_forms.SHORT_EITHER_END)
_INITIAL_FORMS = _keys_of(legal_forms.INITIAL, *_BOTH_ENDS)
LEGAL_FORMS = _keys_of(legal_forms.FINAL, *_BOTH_ENDS) | {
    key
    for key in _keys_of(
        *(form for form in legal_forms.PUBLISHED if not form.startswith(("&", "and")))
    )
    if len(key) > 2 and key not in legal_forms.ORDINARY_WORDS.split()
}
SPELLED_LEGAL_FORMS = _keys_of(
    *(form for form in legal_forms.PUBLISHED if len(_normalize(form)) > 1)
)
"""These count only if they are written in pieces: S.p.A., K/S."""
_ENGLISH_FORMS = word_set(legal_forms.ENGLISH)
NAMESAKES = _keys_of(legal_forms.NAMESAKES)


def is_legal_form(words: Sequence[str]) -> bool:
    joined = "".join(words)
    return joined in LEGAL_FORMS or (len(words) > 1 and joined in SPELLED_LEGAL_FORMS)


def without_legal_form(words: Words) -> Words:
    """Drop the legal forms that end a name, such as "& Co. KG"."""
    if len(words) <= 3 and all(len(word) == 1 and word.isascii() for word in words):
        # "U.S.A." is not the S.A. called U.
        return words
    for size in range(min(MAX_LEGAL_FORM_WORDS, len(words) - 1), 0, -1):
        if is_legal_form(words[-size:]) and words[:-size] != ("the",):
            rest = words[:-size]
            return without_legal_form(rest[:-1] if rest[-1] == "and" and rest[:-1] else rest)
    return words


def base_name(words: Words) -> Words:
    """Return the name without "the" and without a legal form at either end."""
    words = without_legal_form(words)
    if len(words) == 1:
        return words
    if words[:1] == ("the",):
        return words[1:]
    # "PT Solutions" would have no name left.
    if words and words[0] in _INITIAL_FORMS and not _GENERIC_WORDS.issuperset(words[1:]):
        return words[1:]
    return words


def name_key(name: str) -> str:
    """Return a key that two spellings of one name share. "Wal-Mart" has that of "Walmart"."""
    return "".join(base_name(name_words(name)))


def has_legal_form(words: Words) -> bool:
    return without_legal_form(words) != words


def have_other_legal_forms(first: Words, second: Words) -> bool:
    """Say whether two names both have a legal form, and neither is a way to write the other."""
    forms = [words[len(without_legal_form(words)) :] for words in (first, second)]
    if not all(forms) or _ENGLISH_FORMS.issuperset(forms[0] + forms[1]):
        return False
    shorter, longer = sorted(map("".join, forms), key=len)
    return not (longer.startswith(shorter) or longer.endswith(shorter))


def without_possessive(name: str) -> str:
    return _POSSESSIVE.sub("", name)


def without_last(words: Words, droppable: frozenset[str]) -> Words:
    """Drop the name's last words as long as they are droppable. "F.C." is one word."""
    for size in (1, 2, 3):
        if len(words) > size and "".join(words[-size:]) in droppable:
            return without_last(words[:-size], droppable)
    return words


def parts_of(base: Words) -> Iterator[tuple[Words, Words]]:
    """Yield each way to cut a name into a thing and its owner, such as Windows and Microsoft."""
    for cut in range(1, min(len(base), 4)):
        if base[cut] not in SMALL_WORDS and base[cut - 1] not in SMALL_WORDS:
            yield base[cut:], base[:cut]
    if "of" in base[1:-1]:
        cut = max(i for i, word in enumerate(base[:-1]) if word == "of")
        yield base[:cut], base_name(base[cut + 1 :])


def acronyms_of(words: Words) -> set[str]:
    """Return the initials with and without the small words, such as "doj" and "dj"."""
    main = [word for word in words if word not in SMALL_WORDS and word != "s"]
    if len(main) < 2:
        return set()
    return {"".join(word[0] for word in chosen) for chosen in (main, words)}


def is_acronym(name: str) -> bool:
    letters = name.replace(".", "")
    return 2 <= len(letters) <= 7 and letters.isalpha() and letters.isupper()


def unlinked_id(key: str) -> str:
    return UNLINKED_PREFIX + key
