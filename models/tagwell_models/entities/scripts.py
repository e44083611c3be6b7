"""What sets apart the scripts in which no space marks where a name ends."""

import regex

UNSPACED = r"\p{Han}\p{Hiragana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
"""Each character of these counts as a word. Korean has spaces, but joins particles to a name."""
KATAKANA = r"\p{Katakana}ーｰﾞﾟ"
"""A run of these is one word."""
SENTENCE_END = regex.compile(r"[。！？؟।۔]+[」』”’）]*+(?![とっ])")
"""Ends of sentences that spaCy's English rules miss. A Japanese quotation runs on with "と"."""

_UNSPACED_LETTER = regex.compile(rf"[{UNSPACED}{KATAKANA}]")
_FINAL_PARTICLE = regex.compile(
    r"(?<=[^\p{Hiragana}]{2})[のはがをにでともへや的]+$|(?<=..)(?:에서|[는을를에]| [씨님])$"
)
_HANGUL = regex.compile(r"\p{Hangul}+")
_KOREAN_PARTICLES = regex.compile(
    r"(?:[은는이가을를의에와과도로만]|으로|에서|에게|부터|까지|보다|처럼){1,3}"
)


def is_unspaced(text: str) -> bool:
    """Say whether a text has any letter of a script that is written without spaces."""
    return not text.isascii() and bool(_UNSPACED_LETTER.search(text))


def without_particle(name: str) -> str:
    """Drop a particle or an honorific that was read as a name's end, as in "日本の"."""
    return name if name.isascii() else _FINAL_PARTICLE.sub("", name)


def cuts_korean_word(text: str, start: int, end: int) -> bool:
    """Say whether these offsets leave out a part of a Korean word other than its particles."""
    if not _HANGUL.match(text, start):
        return False
    rest = _HANGUL.match(text, end)
    if rest and not _KOREAN_PARTICLES.fullmatch(rest[0]):
        return True
    return start > 0 and bool(_HANGUL.match(text, start - 1))
