"""Corrects the boundaries of spans, so that those of any recogniser follow the same rules."""

from collections.abc import Iterable
from itertools import pairwise

from tagwell_models.entities.name_normalization import (
    LEGAL_FORMS,
    MAX_NAME_LENGTH,
    SPELLED_LEGAL_FORMS,
    name_words,
    without_legal_form,
    word_set,
)
from tagwell_models.entities.passage import Passage, Span
from tagwell_models.entities.scripts import without_particle

ABBREVIATIONS = word_set("inc corp co cos ltd bros jr sr")
_JOINING_WORDS = word_set("and or of for in on at to the")
_ORDINARY_WORDS = word_set("as ou")
_DOMAINS = word_set("com net org io ai")
_LEGAL_PIECES = " ".join([*LEGAL_FORMS, *SPELLED_LEGAL_FORMS, "and à"])
_HYPHENS = frozenset("-‐‑–")
_PREFIXES = word_set("anti ex mid non post pre pro then")
_SUFFIXES = word_set("""
    born bound branded built centric era free friendly grown held led like listed made native only
    run specific style wide
""")
"""With the participles, the words that make an adjective of a name, as in "Oslo-based"."""
_BRACKETS = (("(", ")"), ("[", "]"), ("“", "”"))


def fix_boundaries(passage: Passage, spans: Iterable[Span]) -> list[Span]:
    """Return spans of whole words on one line, in order and with no overlap.

    A legal form that follows a name becomes part of it, and makes it an organisation.
    """
    tidied: list[Span] = []
    for span in sorted(spans, key=lambda span: (span.start, -span.end)):
        first_free = max(span.start, tidied[-1].end) if tidied else span.start
        if first_free >= span.end:
            continue
        for line in _lines(passage, passage.covering(first_free, span.end)):
            words = _trimmed(passage, line)
            if not words:
                continue
            words = _without_affixes(passage, words)
            kind = span.type
            confidence = span.confidence
            longer = _with_legal_form(passage, words)
            if longer:
                words = longer
                if kind is not None:
                    kind = "ORG"
                    confidence = 1.0
            words = _with_last_sign(passage, words)
            start, end = passage.offsets(words)
            name = without_particle(passage.text[start:end])
            if 1 < len(name) <= MAX_NAME_LENGTH and any(map(str.isalpha, name)):
                tidied.append(Span(start, start + len(name), kind, confidence))
    return tidied


def _lines(passage: Passage, words: range) -> list[range]:
    """Split words at line breaks, and at a slash between two names."""
    if len(words) <= 1:
        return [words]
    inner = (i for i in words[1:] if passage.starts_line(i) or _separates(passage, i, words))
    cuts = [words.start, *inner, words.stop]
    return [range(start, stop) for start, stop in pairwise(cuts)]


def _separates(passage: Passage, word: int, name: range) -> bool:
    """Say whether this is the slash of "Lyon/Geneva", and not that of "AC/DC" or "A/S"."""
    texts = passage.word_texts
    if texts[word] != "/" or word + 1 == name.stop:
        return False
    sides = (texts[word - 1], texts[word + 1])
    return all(len(side) > 2 for side in sides) and not all(map(str.isupper, sides))


def _without_affixes(passage: Passage, words: range) -> range:
    """Drop what a hyphen joins to a name to make another word, as in "anti-Tesla"."""
    texts = passage.word_texts
    if len(words) > 2 and texts[words[1]] in _HYPHENS and texts[words[0]].lower() in _PREFIXES:
        is_prefix = texts[words[0]].islower() or texts[words[0]] == "Ex"
        if is_prefix and not texts[words[2]].islower():
            words = words[2:]
    if len(words) > 2 and texts[words[-2]] in _HYPHENS and not texts[words[-3]].islower():
        last = texts[words[-1]]
        is_participle = last.islower() and len(last) > 4 and last.endswith(("ed", "ing"))
        if last in _SUFFIXES or is_participle or last in ("Based", "Backed", "Owned", "Led"):
            words = words[:-2]
    return words


def _trimmed(passage: Passage, words: range) -> range:
    """Drop an unclosed bracket, and any punctuation or joining word at either end."""
    texts = passage.word_texts
    # Half a bracket: "World Health Organization (WHO".
    for opening, closing in _BRACKETS:
        own = texts[words.start : words.stop]
        if opening in own[1:] and closing not in own[:-1]:
            words = words[: own.index(opening, 1)]
    content = [i for i in words if texts[i][0].isalnum() and texts[i] not in _JOINING_WORDS]
    return range(content[0], content[-1] + 1) if content else range(0)


def _with_legal_form(passage: Passage, words: range) -> range | None:
    """Extend a name over the longest legal form that follows. Returns None if none does."""
    best = None
    for stop in range(words.stop + 1, min(words.stop + 12, len(passage.words)) + 1):
        last = passage.words[stop - 1].text
        if not (last in ".,&/" or last.lower() in _LEGAL_PIECES) or passage.starts_line(stop - 1):
            break
        tail = passage.text[passage.words[words[-1]].end : passage.words[stop - 1].end]
        following = _character_after(passage, stop - 1)
        if not last.isalnum() or following == "-" or not _is_legal_tail(tail):
            continue
        # "Acme AS" is a Norwegian company, except in "GOLD RISES IN CHINA AS DOLLAR FALLS".
        in_headline = passage.sentence_of(stop - 1) in passage.headlines
        if last.lower() in _ORDINARY_WORDS and (in_headline or not last.isupper()):
            continue
        best = range(words.start, stop)
    return best


def _is_legal_tail(tail: str) -> bool:
    # "a Paris company", "Denver, CO" and "Acme. Limited stocks remain" name no legal form.
    words = name_words(tail)
    if tail.startswith(".") or (tail.islower() and words[-1] not in ("inc", "ltd", "llc", "plc")):
        return False
    if tail.startswith(",") and len(tail.strip(", ")) == 2:
        return False
    return without_legal_form(("name", *words)) == ("name",)


def _with_last_sign(passage: Passage, words: range) -> range:
    """Extend a name over the full stop of "Co.", the sign of "Disney+" or a ".com"."""
    if words.stop == len(passage.words) or passage.gap(words.stop):
        return words
    last = passage.words[words[-1]].text
    sign = passage.words[words.stop].text
    initial = len(last) == 1 and len(words) > 2 and passage.words[words[-2]].text == "."
    abbreviated = sign == "." and (initial or last.lower() in ABBREVIATIONS)
    after = _character_after(passage, words.stop)
    following = passage.words[words.stop + 1 : words.stop + 2]
    if sign == "." and after.isalpha() and following and following[0].text in _DOMAINS:
        return range(words.start, words.stop + 2)
    if abbreviated:
        return range(words.start, words.stop + 1)
    if sign in "+#" and not after.isalnum():
        return _with_last_sign(passage, range(words.start, words.stop + 1))
    return words


def _character_after(passage: Passage, word: int) -> str:
    end = passage.words[word].end
    return passage.text[end : end + 1]
