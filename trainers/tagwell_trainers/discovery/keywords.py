"""Counts the terms of texts, and picks each topic's keywords by c-TF-IDF and by its centroid."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from functools import cache
from importlib import import_module

import numpy as np
import snowballstemmer
from scipy import sparse
from sklearn.feature_extraction import DictVectorizer

from tagwell_models.arrays import Floats, l2_normalize
from tagwell_trainers.discovery.neighbours import OUTLIER, Groups

LANGUAGES = ("en", "de", "fr", "es", "it", "pt", "nl", "sv", "da", "pl", "tr", "ru", "ar")
WORD = re.compile(r"\b[^\W\d_]\w{1,29}\b")
ADDRESS = re.compile(r"(?:https?://|www\.)\S+|(?<!\S)[^\s@]+@\S+")
CONTRACTION_FRAGMENTS = {
    "ll",
    "ve",
    "re",
    "don",
    "didn",
    "doesn",
    "isn",
    "hasn",
    "haven",
    "wasn",
    "couldn",
}
"""What is left of contractions once they are split into words."""
MAX_TERMS = 10_000
MAX_DOCUMENT_FREQUENCY = 0.6
"""A word in more than this share of the texts tells no topic from another."""


N_KEYWORDS = 10
N_CANDIDATES = 40
"""How many of each topic's best words are embedded, to find its central ones."""


class TermCounter:
    """Builds a vocabulary of content words from texts, and counts them.

    Inflected forms are one term, spelled as its commonest form.
    """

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
        document_frequencies = Counter(stem for bag in bags for stem in bag)
        usable = [
            stem
            for stem, count in document_frequencies.most_common()
            if 1 < count <= MAX_DOCUMENT_FREQUENCY * len(texts)
        ]
        # A few short texts may share no word.
        stems = (
            usable[:MAX_TERMS]
            or [stem for stem, _ in document_frequencies.most_common(MAX_TERMS)]
            or [""]
        )
        self._vectorizer = DictVectorizer(dtype=np.float32).fit([dict.fromkeys(stems, 1)])
        spellings = defaultdict(
            str, {self._stem(form): form for form, _ in reversed(forms.most_common())}
        )
        self.words: list[str] = [spellings[stem] for stem in self._vectorizer.feature_names_]
        self.counts = sparse.csr_array(self._vectorizer.transform(bags))

    def count(self, texts: Sequence[str]) -> sparse.csr_array:
        """Count this vocabulary's terms in other texts."""
        bags = [Counter(map(self._stem, _content_words(text)[1])) for text in texts]
        return sparse.csr_array(self._vectorizer.transform(bags))


def _content_words(text: str) -> tuple[str, list[str]]:
    """Return a text's language, and its words without stop words and addresses.

    The language is the one with the most stop words in the text. English has a head start.
    """
    words = WORD.findall(ADDRESS.sub(" ", text.lower()))
    opening = set(words[:200])
    language = max(
        LANGUAGES, key=lambda code: len(opening & _stop_words(code)) + 1.5 * (code == "en")
    )
    stop_words = _stop_words(language)
    return language, [
        word for word in words if word not in stop_words and word not in CONTRACTION_FRAGMENTS
    ]


@cache
def _stop_words(language: str) -> frozenset[str]:
    return frozenset(import_module(f"spacy.lang.{language}.stop_words").STOP_WORDS)


def membership(groups: Groups, n_groups: int) -> sparse.csr_array:
    """Return shape `(n_groups, n_documents)`, with 1 where a document is in a group."""
    rows = np.flatnonzero(groups != OUTLIER)
    ones = np.ones(len(rows), dtype=np.float32)
    return sparse.csr_array((ones, (groups[rows], rows)), shape=(n_groups, len(groups)))


def group_counts(counts: sparse.csr_array, groups: Groups, n_groups: int) -> Floats:
    """Return term counts of shape `(n_groups, n_terms)`.

    A text's repeats are damped, or one long page would speak for its topic.
    """
    totals: Floats = (membership(groups, n_groups) @ counts.log1p()).toarray()
    return totals


def class_idf(counts: Floats) -> Floats:
    """Return the IDF of c-TF-IDF: log(1 + terms in an average group / the term's total count)."""
    idf: Floats = np.log1p(counts.sum(axis=1).mean() / np.maximum(counts.sum(axis=0), 1))
    return idf


def top_indexes(weights: Floats, count: int = N_KEYWORDS) -> list[int]:
    """Return the indexes of the largest positive weights, the largest first."""
    return [int(i) for i in np.argsort(-weights, kind="stable")[:count] if weights[i] > 0]


def central_words(
    weights: Floats,
    words: Sequence[str],
    centroids: Floats,
    embed: Callable[[Sequence[str]], Floats],
) -> list[list[str]]:
    """Return, for each topic, the words of its own that lie nearest its centroid, as in Top2Vec."""
    terms = sorted({term for row in weights for term in top_indexes(row, N_CANDIDATES)})
    if not terms:
        return [[] for _ in centroids]
    similarities = l2_normalize(centroids) @ embed([words[term] for term in terms]).T
    scores = (1 + similarities) * (weights[:, terms] > 0)
    return [[words[terms[i]] for i in top_indexes(row)] for row in scores]
