"""Corrects the multilingual model's spans with what is known of each language."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from functools import cache
from importlib import import_module
from itertools import accumulate

from icu4py.breakers import WordBreaker

from tagwell_models.arrays import Floats
from tagwell_models.entities import place_names
from tagwell_models.entities.passage import Passage, Span
from tagwell_models.entities.scripts import cuts_korean_word, is_unspaced
from tagwell_models.entities.span_boundaries import fix_boundaries

MIN_CONFIDENCE = 0.55
MIN_MISC_CONFIDENCE = 0.7
"""It has seen few titles of works, and takes other unusual words for them."""
MIN_PROBABILITY_AT_SENTENCE_START = 0.9
"""Any word has a capital there, so a lone one must be this likely to be a name of some type."""
MIN_CASELESS_PROBABILITY = 0.8
MIN_CASELESS_WORD_PROBABILITY = 0.95
"""In a script with no capitals, a single word is often only a noun in the place of a name."""
SURE_TYPE_CONFIDENCE = 0.85
"""With this confidence in its type, such a word needs no more than a longer name does."""
MAX_UNSPACED_WORD_LENGTH = 3


def refine_spans(passage: Passage, spans: Sequence[Span], in_name: Floats) -> list[Span]:
    """Keep the likely names without the ordinary words around them, and add missed countries.

    `in_name` is each word's probability of being in a name of any type.
    """
    if passage.language == "th":
        spans = _whole_thai_words(passage, spans)
    trimmed = (_trimmed(passage, span) for span in spans if _is_likely(span))
    names = [span for span in trimmed if span and not _may_be_ordinary(passage, span, in_name)]
    for country in _countries(passage):
        overlapping = [x for x in names if x.start < country.end and country.start < x.end]
        if all(_is_part_of(span, country) for span in overlapping):
            names = [*(span for span in names if span not in overlapping), country]
    return sorted(names, key=lambda span: span.start)


def _whole_thai_words(passage: Passage, spans: Sequence[Span]) -> list[Span]:
    """Widen each span to the words of ICU's dictionary, since a token may be a single letter."""
    words = WordBreaker(passage.text.encode(errors="replace").decode(), "th")
    cuts = [0, *accumulate(map(len, words))]
    widened = (
        span._replace(
            start=cuts[bisect_right(cuts, span.start) - 1], end=cuts[bisect_left(cuts, span.end)]
        )
        for span in spans
    )
    return fix_boundaries(passage, widened)


def _is_likely(span: Span) -> bool:
    return span.confidence >= (MIN_MISC_CONFIDENCE if span.type == "MISC" else MIN_CONFIDENCE)


def _may_be_ordinary(passage: Passage, span: Span, in_name: Floats) -> bool:
    """Say whether neither a capital nor the model makes it clear that a span is a name."""
    written = passage.text[span.start : span.end]
    if written in place_names.country_names(passage.language or "en"):
        return False
    words = passage.covering(span.start, span.end)
    probability = float(in_name[words].mean())
    if written.lower() != written.upper():
        opens_sentence = len(words) == 1 and words[0] not in passage.case_informative
        return opens_sentence and probability < MIN_PROBABILITY_AT_SENTENCE_START
    # Such a number belongs to the counter after it, as in "은행 4곳".
    if written[-1].isdigit() and cuts_korean_word(passage.text, span.start, span.end):
        return True
    is_word = len(written) <= MAX_UNSPACED_WORD_LENGTH if is_unspaced(written) else len(words) == 1
    if is_word and span.confidence < SURE_TYPE_CONFIDENCE:
        return probability < MIN_CASELESS_WORD_PROBABILITY
    return probability < MIN_CASELESS_PROBABILITY


def _is_part_of(part: Span, whole: Span) -> bool:
    return whole.start <= part.start and part.end <= whole.end and part[:2] != whole[:2]


def _trimmed(passage: Passage, span: Span) -> Span | None:
    """Drop lower-case words at either end. Returns None if only a stop word is left."""
    texts = passage.word_texts
    words = passage.covering(span.start, span.end)
    kept = [i for i in words if texts[i][0].isalnum() and not texts[i].islower()]
    if not kept:
        return None
    # An end is kept where no space stands before it: "al-Jazeera", "Ban Ki-moon", "Inc."
    start = passage.words[kept[0]].start
    while start > span.start and passage.text[start - 1] not in " '’":
        start -= 1
    end = min(passage.words[kept[-1]].end, span.end)
    while end < span.end and not passage.text[end].isspace():
        end += 1
    written = passage.text[start:end]
    if not written.isupper() and written.lower() in _stop_words(passage.language):
        return None
    return span._replace(start=start, end=end)


def _countries(passage: Passage) -> Iterator[Span]:
    """Yield the countries' names, where they are not a piece of another word."""
    text = passage.text
    for match in _country_pattern(passage.language).finditer(text):
        start, end = match.span()
        words = passage.covering(start, end)
        if passage.offsets(words) != (start, end) or cuts_korean_word(text, start, end):
            continue
        # Two Chinese characters spell a country by chance too often, and "Peru" is also a turkey.
        is_distinct = (
            len(match[0]) > 2 if is_unspaced(match[0]) else not passage.starts_line(words[0])
        )
        if is_distinct:
            yield Span(start, end, "LOC", 1.0)


@cache
def _country_pattern(language: str | None) -> re.Pattern[str]:
    names = sorted(place_names.country_names(language or "en"), key=len, reverse=True)
    return re.compile("|".join(map(re.escape, names)))


@cache
def _stop_words(language: str | None) -> frozenset[str]:
    try:
        return frozenset(import_module(f"spacy.lang.{language}.stop_words").STOP_WORDS)
    except ImportError:
        return frozenset()
