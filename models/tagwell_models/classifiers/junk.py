"""Detects junk: form filler, keyboard mashing, and cookie walls or error pages."""

import re
import unicodedata

import regex

from tagwell_core.text import words
from tagwell_models.classifiers.junk_phrases import ENGLISH_FILLER, NON_ANSWERS
from tagwell_models.classifiers.walls import is_wall

KEY_ROWS = (
    *("qwertyuiop", "asdfghjkl", "zxcvbnm", "azertyuiop", "qwertzuiop", "qsdfghjklm", "wxcvbn"),
    *(
        "abcdefghij",
        "йцукенгшщз",
        "фывапролдж",
        "ضصثقفغعهخحج",
        "شسيبلاتنمك",
        "あいうえおかきくけこ",
    ),
)
SYLLABLES = re.compile(
    r"azert?|zert|wert|ert[yz]|tre[wz]|t?reza|неку|а?прол|вапр|апро|рпав|البيس|[سيبلاتنمك]{4}"
)
"""Neighbouring keys that are also common in words, such as "Wert" and "Hertz"."""
KEY_RUNS = {
    run
    for keys in KEY_ROWS
    for row in (keys, keys[::-1])
    for length in (4, 5)
    for i in range(len(row) - length + 1)
    if not SYLLABLES.fullmatch(run := row[i : i + length])
}
"""Neighbouring keys. Words have a few of these, so they must cover most of the word."""
MASH = re.compile(
    r"""(.{1,3})\1{2,} | [bcdfghjklmnpqrstvwxz]{6,}
    | (?=.*(?:sdf|fj|jf|kj|(?<!a)jk|hj))(?![fhk]ja)[asdfghjkl]{4,}
    | .?[\u1100-\u11ff]{2,}.*  # Korean letters that make no syllable""",
    re.VERBOSE,
)
CODE = re.compile(r"[A-Z]{1,4}[+-]?|.*\d.*")
NOT_LETTER = regex.compile(r"[^\p{L}\p{M}]|[\ufe00-\ufe0f\u20e3]")
"""The marks that are named here are parts of emoji."""
WORD_OF_ONE_LETTER = regex.compile(r"[\p{Han}\uac00-\ud7a3]")
ACCENT = re.compile(r"[\u0300-\u036f\u064b-\u0655]")
MAX_LENGTH = 4000
MAX_NON_ANSWER_LENGTH = 60


def is_junk(text: str, *, allow_codes: bool = False) -> bool:
    """Say whether a text says nothing. Each line is a field, and one real field is enough.

    With `allow_codes`, numbers and codes such as "51-200", "541511" and "AAA" say something.
    """
    if len(text) > MAX_LENGTH:
        return not any(map(str.isalnum if allow_codes else str.isalpha, text))
    return all(_is_filler(line, allow_codes) for line in text.splitlines()) or is_wall(text)


def _is_filler(line: str, allow_codes: bool) -> bool:
    found = words(line)
    if ENGLISH_FILLER.fullmatch(" ".join(found)):
        return True
    bare = (word if word.isalpha() else NOT_LETTER.sub("", word) for word in found)
    letters = list(filter(None, bare))
    if len(line) <= MAX_NON_ANSWER_LENGTH and _is_non_answer(found, letters):
        return True
    if allow_codes and CODE.fullmatch(line.strip()):
        return letters == ["test"]
    if len(letters) == 1 and len(letters[0]) == 1:
        # One letter is filler, but not in "3M" or "C++".
        return letters[0] in found and not WORD_OF_ONE_LETTER.match(letters[0])
    return all(ENGLISH_FILLER.fullmatch(word) or _is_mash(word) for word in letters)


def _is_non_answer(found: tuple[str, ...], letters: list[str]) -> bool:
    """Say whether words are a set phrase, such as "keine Angabe", and no code such as "KA-12"."""
    has_digits = any(map(str.isdigit, "".join(found)))
    return not has_digits and _bare("".join(letters)) in _NON_ANSWERS


def _bare(phrase: str) -> str:
    """Return the letters of a phrase, without the accents that people in a hurry leave out."""
    letters = NOT_LETTER.sub("", phrase).replace("ı", "i").replace("ł", "l")
    return ACCENT.sub("", unicodedata.normalize("NFD", letters))


def _is_mash(word: str) -> bool:
    """Say whether a word looks like keys hit at random."""
    covered = {
        i + step
        for i in range(len(word) - 3)
        for run in (word[i : i + 4], word[i : i + 5])
        if run in KEY_RUNS
        for step in range(len(run))
    }
    return len(covered) > 0.6 * len(word) or MASH.fullmatch(word) is not None


_NON_ANSWERS = frozenset(
    _bare("".join(words(phrase)))
    for phrases in NON_ANSWERS.values()
    for phrase in phrases.split(",")
)
