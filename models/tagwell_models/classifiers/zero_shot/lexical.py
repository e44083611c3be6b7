"""TF-IDF vectors, which catch the rare words and word parts that an encoder blurs."""

import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from itertools import chain, pairwise, repeat
from typing import Self

import numpy as np
import regex
from scipy import sparse

from tagwell_models.arrays import Floats
from tagwell_models.classifiers.decision import Scores
from tagwell_models.languages import SYLLABLE
from tagwell_models.stemming import segment
from tagwell_models.taxonomy.tree import Taxonomy

Analyzer = Callable[[str], list[str]]
"""Returns the terms of a text."""

PREFIX_LENGTH = 7
"""Cutting words short stands in for stemming where a text is too short to tell its language."""
MAX_VALUE_CHARACTERS = 600
_ACCENTS = regex.compile(r"(?<=[\p{Latin}\p{Greek}\p{Arabic}])\p{Mn}+")


def word_terms(text: str) -> list[str]:
    """Return a text's words and pairs of words. Its start and its end count as words too."""
    prefixes = [word[:PREFIX_LENGTH] for word in segment(_without_accents(text))]
    return [*prefixes, *map(" ".join, pairwise(["^", *prefixes, "$"]))]


def character_terms(text: str) -> list[str]:
    """Return the character n-grams of the words at the start of a text."""
    terms: list[str] = []
    for word in _without_accents(text[:MAX_VALUE_CHARACTERS]).lower().split():
        padded = f" {word.strip('.,;:!?()')} "
        sizes = (1, 2, 3) if not word.isascii() and SYLLABLE.search(word) else (3, 4, 5)
        terms += [padded[i : i + n] for n in sizes for i in range(len(padded) - n + 1)]
    return terms


def _without_accents(text: str) -> str:
    """Also dot the Turkish ı, which a capital I does not tell from i."""
    if text.isascii():
        return text
    return unicodedata.normalize(
        "NFC", _ACCENTS.sub("", unicodedata.normalize("NFKD", text))
    ).replace("ı", "i")


class Vocabulary:
    """Terms with their IDF. scikit-learn's vectoriser would take a second to import."""

    def __init__(self, terms: Sequence[str], idf: Floats) -> None:
        self.terms = terms
        self.idf = idf
        self._columns = {term: column for column, term in enumerate(terms)}
        self._max_idf = idf.max(initial=1)

    @classmethod
    def of(cls, documents: Sequence[list[str]]) -> Self:
        frequencies = Counter(chain.from_iterable(map(dict.fromkeys, documents)))
        counts = np.fromiter(frequencies.values(), np.float32)
        return cls(list(frequencies), np.log((len(documents) + 1) / counts))

    def vectors(self, documents: Iterable[list[str]]) -> sparse.csr_array:
        """Return a TF-IDF row for each list of terms.

        An unknown term counts towards a row's length as the rarest one does, so a text of mostly
        unknown words resembles nothing.
        """
        counters = list(map(Counter, documents))
        sizes = np.fromiter(map(len, counters), np.int64, len(counters))
        unknown = len(self.terms)
        terms = chain.from_iterable(counters)
        columns = np.fromiter(map(self._columns.get, terms, repeat(unknown)), np.int32)
        counts = np.fromiter(chain.from_iterable(x.values() for x in counters), np.float32)
        rows = np.repeat(np.arange(len(counters), dtype=np.int32), sizes)

        known = columns != unknown
        idf = np.full(len(columns), self._max_idf, np.float32)
        idf[known] = self.idf[columns[known]]
        weights = (1 + np.log(counts)) * idf
        weights /= np.sqrt(np.bincount(rows, weights * weights))[rows]
        entries = (weights[known], (rows[known], columns[known]))
        return sparse.csr_array(entries, shape=(len(counters), unknown))


class TfidfMatcher:
    """Compares texts with labels, where all that a label says is one document."""

    def __init__(self, taxonomy: Taxonomy, analyze: Analyzer) -> None:
        documents = [
            [
                term
                for text in (x.name, x.name, *x.aliases, x.description, *x.examples)
                for term in analyze(text)
            ]
            for x in taxonomy
        ]
        self._analyze = analyze
        self._vocabulary = Vocabulary.of(documents)
        self._labels = self._vocabulary.vectors(documents).T.tocsr()

    def scores(self, texts: Iterable[str]) -> Scores:
        """Return each text's cosine to each label."""
        vectors = self._vocabulary.vectors(map(self._analyze, texts))
        cosines: Scores = (vectors @ self._labels).toarray()
        return cosines


def joined_vectors(
    vocabularies: Sequence[Vocabulary], documents: Iterable[Iterable[list[str]]]
) -> sparse.csr_array:
    """Put the TF-IDF vectors of several analyzers side by side, with the same weight each."""
    parts = [x.vectors(terms) for x, terms in zip(vocabularies, documents, strict=True)]
    return sparse.hstack(parts, format="csr") * np.float32(len(parts) ** -0.5)
