"""Texts as counts of their content words."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cache
from importlib import import_module

import numpy as np
import snowballstemmer
from scipy import sparse
from sklearn.feature_extraction import DictVectorizer

LANGUAGES = ("en", "de", "fr", "es", "it", "pt", "nl", "sv", "da", "pl", "tr", "ru", "ar")
WORD = re.compile(r"\b[^\W\d_]\w{1,29}\b")
ADDRESS = re.compile(r"(?:https?://|www\.)\S+|(?<!\S)[^\s@]+@\S+")
FRAGMENTS = {"ll", "ve", "re", "don", "didn", "doesn", "isn", "hasn", "haven", "wasn", "couldn"}
"""What is left of a contraction."""
MAX_TERMS = 10_000
COMMONEST = 0.6
"""A word in more than this share of the texts tells no topic from another."""


class TermCounter:
    """Inflected forms are one term, spelled as its commonest form."""

    def __init__(self, texts: Sequence[str]) -> None:
        self._stem = cache(snowballstemmer.stemmer("english").stemWord)
        self.languages: Counter[str] = Counter()
        forms: Counter[str] = Counter()
        bags = []
        for text in texts:
            language, words = _content_words(text)
            self.languages[language] += 1
            forms.update(words)
            bags.append(Counter(map(self._stem, words)))
        spread = Counter(stem for bag in bags for stem in bag)
        usable = [x for x, n in spread.most_common() if 1 < n <= COMMONEST * len(texts)]
        # A few short texts may share no word.
        stems = usable[:MAX_TERMS] or [stem for stem, _ in spread.most_common(MAX_TERMS)] or [""]
        self._vectorizer = DictVectorizer(dtype=np.float32).fit([dict.fromkeys(stems, 1)])
        spellings = defaultdict(str, {self._stem(x): x for x, _ in reversed(forms.most_common())})
        self.words: list[str] = [spellings[stem] for stem in self._vectorizer.feature_names_]
        self.counts = sparse.csr_array(self._vectorizer.transform(bags))

    def count(self, texts: Sequence[str]) -> sparse.csr_array:
        bags = [Counter(map(self._stem, _content_words(text)[1])) for text in texts]
        return sparse.csr_array(self._vectorizer.transform(bags))


def _content_words(text: str) -> tuple[str, list[str]]:
    """The language is the one with the most stop words in the text. English has a head start."""
    words = WORD.findall(ADDRESS.sub(" ", text.lower()))
    opening = set(words[:200])
    language = max(LANGUAGES, key=lambda x: len(opening & _stop_words(x)) + 1.5 * (x == "en"))
    stops = _stop_words(language)
    return language, [word for word in words if word not in stops and word not in FRAGMENTS]


@cache
def _stop_words(language: str) -> frozenset[str]:
    return frozenset(import_module(f"spacy.lang.{language}.stop_words").STOP_WORDS)
