"""Gives the spans of any recogniser the same edges."""

from collections.abc import Iterable, Iterator
from itertools import pairwise

from tagwell_models.entities import names
from tagwell_models.entities.passage import Passage, Span

ABBREVIATIONS = names.word_set("inc corp co cos ltd bros jr sr")
_JOINING = names.word_set("and or of for in on at to the")
_DOMAINS = names.word_set("com net org io ai")
_LEGAL_PIECES = " ".join([*names.LEGAL_FORMS, *names.SPELLED_LEGAL_FORMS, "and à"])
_PAIRS = (("(", ")"), ("[", "]"), ("“", "”"))


def tidy_spans(passage: Passage, spans: Iterable[Span]) -> list[Span]:
    """Whole words on one line, with a legal form that follows, in order and with no overlap."""
    tidied: list[Span] = []
    for span in sorted(spans, key=lambda span: (span.start, -span.end)):
        free = max(span.start, tidied[-1].end) if tidied else span.start
        if free >= span.end:
            continue
        for line in _lines(passage, passage.covering(free, span.end)):
            if not (words := _trimmed(passage, line)):
                continue
            kind, confidence = span.type, span.confidence
            if longer := _with_legal_form(passage, words):
                words = longer
                if kind is not None:
                    kind, confidence = "ORG", 1.0
            words = _with_last_sign(passage, words)
            start, end = passage.words[words[0]].start, passage.words[words[-1]].end
            name = passage.text[start:end]
            if 1 < len(name) <= names.LONGEST_NAME and any(map(str.isalpha, name)):
                tidied.append(Span(start, end, kind, confidence))
    return tidied


def _lines(passage: Passage, words: range) -> Iterator[range]:
    cuts = [words.start, *(i for i in words[1:] if passage.starts_line(i)), words.stop]
    return (range(a, b) for a, b in pairwise(cuts))


def _trimmed(passage: Passage, words: range) -> range:
    # Half a bracket: "World Health Organization (WHO".
    for opening, closing in _PAIRS:
        texts = [passage.words[i].text for i in words]
        if opening in texts[1:] and closing not in texts[:-1]:
            words = words[: texts.index(opening, 1)]
    lettered = [i for i in words if passage.words[i].text[0].isalnum()]
    while lettered and passage.words[lettered[-1]].text in _JOINING:
        lettered.pop()
    while lettered and passage.words[lettered[0]].text in _JOINING:
        lettered.pop(0)
    return range(lettered[0], lettered[-1] + 1) if lettered else range(0)


def _with_legal_form(passage: Passage, words: range) -> range | None:
    best = None
    for stop in range(words.stop + 1, min(words.stop + 12, len(passage.words)) + 1):
        last = passage.words[stop - 1].text
        if not (last in ".,&/" or last.lower() in _LEGAL_PIECES) or passage.starts_line(stop - 1):
            break
        tail = passage.text[passage.words[words[-1]].end : passage.words[stop - 1].end]
        following = passage.text[passage.words[stop - 1].end :][:1]
        if not last.isalnum() or following == "-" or not _is_legal_tail(tail):
            continue
        best = range(words.start, stop)
    return best


def _is_legal_tail(tail: str) -> bool:
    # "a Paris company", "Denver, CO" and "Acme. Limited stocks remain" name no legal form.
    words = names.words_of(tail)
    if tail.startswith(".") or (tail.islower() and words[-1] not in ("inc", "ltd", "llc", "plc")):
        return False
    if tail.startswith(",") and len(tail.strip(", ")) == 2:
        return False
    return names.without_legal_form(("name", *words)) == ("name",)


def _with_last_sign(passage: Passage, words: range) -> range:
    """The full stop of "Co." and "U.S.", the sign of "Disney+", and the end of "Booking.com"."""
    if words.stop == len(passage.words) or passage.gap(words.stop):
        return words
    last, sign = passage.words[words[-1]].text, passage.words[words.stop].text
    initial = len(last) == 1 and len(words) > 2 and passage.words[words[-2]].text == "."
    abbreviated = sign == "." and (initial or last.lower() in ABBREVIATIONS)
    after = passage.text[passage.words[words.stop].end :][:1]
    following = passage.words[words.stop + 1 : words.stop + 2]
    if sign == "." and after.isalpha() and following and following[0].text in _DOMAINS:
        return range(words.start, words.stop + 2)
    if abbreviated:
        return range(words.start, words.stop + 1)
    if sign in "+#" and not after.isalnum():
        return _with_last_sign(passage, range(words.start, words.stop + 1))
    return words
