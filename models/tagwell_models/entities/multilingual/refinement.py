"""Corrects the multilingual model's spans with what is known of each language."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from importlib import import_module

from tagwell_models.entities import place_names
from tagwell_models.entities.passage import Passage, Span
from tagwell_models.entities.scripts import cuts_korean_word, is_unspaced

MIN_CONFIDENCE = 0.55
MIN_MISC_CONFIDENCE = 0.7
"""It has seen few titles of works, and takes other unusual words for them."""


def refine_spans(passage: Passage, spans: Sequence[Span]) -> list[Span]:
    """Keep the likely names without the ordinary words around them, and add missed countries."""
    trimmed = (_trimmed(passage, span) for span in spans if _is_likely(span))
    names = [span for span in trimmed if span]
    for country in _countries(passage):
        overlapping = [x for x in names if x.start < country.end and country.start < x.end]
        if all(_is_part_of(span, country) for span in overlapping):
            names = [*(span for span in names if span not in overlapping), country]
    return sorted(names, key=lambda span: span.start)


def _is_likely(span: Span) -> bool:
    return span.confidence >= (MIN_MISC_CONFIDENCE if span.type == "MISC" else MIN_CONFIDENCE)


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
