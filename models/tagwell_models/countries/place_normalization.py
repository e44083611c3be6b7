"""The normal form of a place's name."""

import re
import unicodedata
from collections.abc import Sequence

from tagwell_models.stemming import segment

_DOTTED_LETTERS = re.compile(r"\b(?:[a-z]\. ?)+[a-z]\b\.?")
_IGNORED_MARKS = re.compile("[\u0300-\u036f\u064b-\u065f\u0640'’`´ʻ]")
# \w lacks the vowel signs of the scripts of South and South East Asia, and kana's voicing marks.
_WORD = re.compile(r"[\w\u0900-\u0963\u0966-\u109f\u1780-\u17d3\u3099\u309a]+")
_UNSPACED = re.compile(r"[\u3040-\u30ff\u4e00-\u9fff]+")
_PLAIN_LETTERS = str.maketrans(
    {"ł": "l", "ø": "o", "đ": "d", "ı": "i", "æ": "ae", "_": " "}
    | {"ة": "ه", "ى": "ي", "ی": "ي", "ک": "ك"}
)
_DIGRAPHS = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "ø": "oe", "å": "aa"})
# Thai, Lao, Khmer and Burmese join their word for "country" to the name, or leave it out.
_JOINED_COUNTRY = re.compile("ประเทศ|ປະເທດ|ប្រទេស|နိုင်ငံ")
_DROPPED = frozenset({"the", "of", "and"})
_SAME = {
    "n": "north", "s": "south", "e": "east", "w": "west", "saint": "st", "ste": "st",
    "islands": "island", "isle": "island", "isles": "island", "isl": "island", "is": "island",
    "rep": "republic", "dem": "democratic", "utd": "united", "gt": "great", "brit": "british",
    "republica": "republic", "republique": "republic", "republik": "republic", "sint": "st",
    "repubblica": "republic", "republiek": "republic", "republika": "republic", "sankt": "st",
    "federal": "fed", "federated": "fed", "federation": "fed",
}  # fmt: skip


def place_words(text: str) -> list[str]:
    """Return the normal words, which "St. Kitts & Nevis" shares with "Saint Kitts and Nevis"."""
    if text.isascii():
        text = text.lower().replace("_", " ")
    else:
        text = _JOINED_COUNTRY.sub(" ", text)
        text = _UNSPACED.sub(lambda run: f" {' '.join(segment(run[0]))} ", text)
        text = unicodedata.normalize("NFKD", text).casefold().translate(_PLAIN_LETTERS)
    text = _IGNORED_MARKS.sub("", text)
    if "." in text:
        text = _DOTTED_LETTERS.sub(lambda found: re.sub("[. ]", "", found[0]) + " ", text)
    return [_SAME.get(word, word) for word in _WORD.findall(text) if word not in _DROPPED]


def with_digraphs(name: str) -> str:
    """Return a name as it is typed without umlauts, such as "oesterreich"."""
    return name.lower().translate(_DIGRAPHS)


def place_key(text: str) -> str:
    """Return the key that a name is looked up by. With no spaces, "Hongkong" is Hong Kong."""
    return "".join(place_words(text))


def initials(words: Sequence[str]) -> str:
    return "".join(word[0] for word in words)
