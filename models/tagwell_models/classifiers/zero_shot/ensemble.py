"""Averages the multilingual encoder's similarities with those of a second one, for short texts.

A word or two give an encoder little context, and two encoders seldom misread the same word.
"""

import re
from collections.abc import Mapping, Sequence

import numpy as np
from rapidfuzz.distance import Prefix

from tagwell_models.backends.network import Network
from tagwell_models.classifiers.zero_shot.reader import Reader, Reading, lower_case
from tagwell_models.classifiers.zero_shot.reading import MAX_VALUE_LENGTH
from tagwell_models.classifiers.zero_shot.routing import PerView, View, looks_english

MAX_TOKENS = 24
"""A longer text is matched as well by the multilingual encoder alone, or better."""
EXCESS_SHARE = 0.5
"""How much of the rise in a text's best similarity counts.

The second encoder finds every label closer, even to a text that none fits.
"""
MIN_STEM_LENGTH = 4
MAX_ENDING_LENGTH = 4
WORD = re.compile(r"\w+")


def with_ensemble(
    texts: Sequence[str], readings: Mapping[View, Reading], readers: PerView[Reader]
) -> Reading:
    """Return the multilingual reading of single values, joined with the ensemble encoder's."""
    reading = readings["multilingual"]
    is_wanted = reading.token_counts <= MAX_TOKENS
    if "primary" in readings:
        is_wanted &= ~looks_english(texts, readings["primary"].token_counts)
    rows = np.flatnonzero(is_wanted).tolist()
    if not rows:
        return reading
    own = reading.similarities[rows]
    reader = readers["ensemble"]
    network = reader.encoder.network
    values = (lower_case(texts[row][:MAX_VALUE_LENGTH]) for row in rows)
    spelled = [_in_known_case(in_one_gender(value), network) for value in values]
    other = reader.read_chunks(reader.encoder.tokenize_chunks(spelled), pages=False).similarities
    excess = other.max(axis=1, keepdims=True) - own.max(axis=1, keepdims=True)
    similarities = reading.similarities.copy()
    similarities[rows] = (own + other - (1 - EXCESS_SHARE) * excess) / 2
    return reading._replace(similarities=similarities)


def in_one_gender(text: str) -> str:
    """Drop words that a slash repeats with other endings, as in "agent / agente de voyages"."""
    before, _, after = text.partition("/")
    first = before.split()
    second = after.split()
    for count in range(min(len(first), len(second)), 0, -1):
        if all(map(_has_same_stem, first[-count:], second[:count])):
            return " ".join([*first, *second[count:]])
    return text


def _has_same_stem(word: str, other: str) -> bool:
    stem = Prefix.similarity(word, other)
    longest_ending = max(len(word), len(other)) - stem
    return word == other or (stem >= MIN_STEM_LENGTH and longest_ending <= MAX_ENDING_LENGTH)


def _in_known_case(text: str, network: Network) -> str:
    """Capitalise each word that then has fewer tokens, as many a German noun does."""

    def spell(word: re.Match[str]) -> str:
        return min(word[0], word[0].capitalize(), key=lambda x: len(network.tokenize(x)))

    return WORD.sub(spell, text)
