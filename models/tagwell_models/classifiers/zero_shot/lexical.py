"""Lexical matching with TF-IDF, which catches the rare words that an encoder blurs."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import lru_cache

import numpy as np
import snowballstemmer

from tagwell_core.text import words
from tagwell_models.classifiers.decision import Scores
from tagwell_models.taxonomy.tree import Taxonomy


class TfidfMatcher:
    """Compares the TF-IDF vectors of stems, with each label as one document."""

    def __init__(self, taxonomy: Taxonomy) -> None:
        documents = [
            Counter(stems(" ".join([label.name, label.name, *label.aliases, label.description])))
            for label in taxonomy
        ]
        self._size = len(documents)
        frequencies = Counter(stem for document in documents for stem in document)
        self._idf = {stem: math.log((self._size + 1) / n) for stem, n in frequencies.items()}
        postings = defaultdict(list)
        for i, document in enumerate(documents):
            for stem, weight in self._tfidf(document).items():
                postings[stem].append((i, weight))
        self._postings = {
            stem: (np.array([i for i, _ in found]), np.array([weight for _, weight in found]))
            for stem, found in postings.items()
        }

    def scores(self, text: str) -> Scores:
        """Return the text's cosine to each label."""
        weights = self._tfidf(Counter(stems(text)))
        shared = [stem for stem in weights if stem in self._postings]
        if not shared:
            return np.zeros(self._size)
        labels, label_weights = zip(*map(self._postings.__getitem__, shared), strict=True)
        text_weights = np.repeat([weights[stem] for stem in shared], list(map(len, labels)))
        products = text_weights * np.concatenate(label_weights)
        return np.bincount(np.concatenate(labels), products, self._size).astype(float)

    def _tfidf(self, counts: Counter[str]) -> dict[str, float]:
        """Return the L2-normalised TF-IDF vector of these counts."""
        unseen_idf = math.log(self._size + 1)
        weights = {s: (1 + math.log(n)) * self._idf.get(s, unseen_idf) for s, n in counts.items()}
        length = math.hypot(*weights.values())
        return {stem: weight / length for stem, weight in weights.items()}


def stems(text: str) -> Iterable[str]:
    return (_stem(word[:40]) for word in words(text))


@lru_cache(maxsize=50_000)
def _stem(word: str) -> str:
    # A stemmer holds the word that it works on, so threads can't share one.
    return str(snowballstemmer.stemmer("english").stemWord(word))
