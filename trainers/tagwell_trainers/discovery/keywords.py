"""Counts the terms of texts, and picks each topic's keywords by c-TF-IDF and by its centroid."""

from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np
import regex
from scipy import sparse
from sklearn.feature_extraction import DictVectorizer

from tagwell_models.arrays import Floats, l2_normalize
from tagwell_models.languages import MIN_BYTES_TO_TELL_RELATIVES, detect_language
from tagwell_models.stemming import segment, stem
from tagwell_trainers.discovery.neighbours import OUTLIER, Groups
from tagwell_trainers.discovery.stop_words import stop_words

WORD = regex.compile(r"(?!\p{Hiragana}+$)\p{L}[\w\p{M}+#]{1,29}")
"""What Japanese writes in hiragana alone is nearly all grammar."""
ADDRESS_OR_APOSTROPHE = regex.compile(r"(?:https?://|www\.)[!-~]+|(?<![!-~])[!-?A-~]+@[!-~]+|['’]")
MIN_LANGUAGE_SHARE = 0.03
"""The stop words of each language with this share apply to texts whose language is in doubt."""
MAX_TERMS = 10_000
MAX_DOCUMENT_FREQUENCY = 0.6
"""A word in more than this share of the texts tells no topic from another."""
N_KEYWORDS = 10
N_CANDIDATES = 40
"""How many of each topic's best words are embedded, to find its central ones."""


class TermCounter:
    """Builds a vocabulary of content words from texts in any languages, and counts them.

    Inflected forms are one term, spelled as its commonest form.
    """

    def __init__(self, texts: Sequence[str]) -> None:
        languages = [detect_language(text) for text in texts]
        counts = Counter(filter(None, languages)) or Counter(["en"])
        common = [code for code in counts if counts[code] >= MIN_LANGUAGE_SHARE * counts.total()]
        self.is_multilingual = len(common) != 1
        self._main_language = max(counts, key=counts.__getitem__)
        self._common_stop_words = frozenset().union(*map(stop_words, common))
        forms: Counter[tuple[str, str]] = Counter()
        stem_bags = []
        for text, language in zip(texts, languages, strict=True):
            content_words = self._content_words(text, language)
            forms.update(content_words)
            stem_bags.append(Counter(word_stem for word_stem, _ in content_words))
        self._spellings = dict(form for form, _ in reversed(forms.most_common()))
        bags = [self._spell(bag) for bag in stem_bags]
        document_frequencies = Counter(word for bag in bags for word in bag)
        usable = [
            word
            for word, count in document_frequencies.most_common()
            if 1 < count <= MAX_DOCUMENT_FREQUENCY * len(texts)
        ]
        # A few short texts may share no word.
        vocabulary = (
            usable[:MAX_TERMS]
            or [word for word, _ in document_frequencies.most_common(MAX_TERMS)]
            or [""]
        )
        self._vectorizer = DictVectorizer(dtype=np.float32).fit([dict.fromkeys(vocabulary, 1)])
        self.words: list[str] = self._vectorizer.feature_names_
        self.counts = sparse.csr_array(self._vectorizer.transform(bags))
        self.has_content = np.array([bool(bag) for bag in bags])
        """Whether each text has a word that is not a stop word."""

    def count(self, texts: Sequence[str]) -> sparse.csr_array:
        """Count this vocabulary's terms in other texts."""
        content_words = (self._content_words(text, detect_language(text)) for text in texts)
        bags = (Counter(word_stem for word_stem, _ in words) for words in content_words)
        return sparse.csr_array(self._vectorizer.transform([self._spell(bag) for bag in bags]))

    def _content_words(self, text: str, language: str | None) -> list[tuple[str, str]]:
        """Return the stem and the form of each word, without stop words and addresses."""
        ignored = stop_words(language) if language else self._common_stop_words
        words = [
            word
            for word in segment(ADDRESS_OR_APOSTROPHE.sub(" ", text))
            if word not in ignored and WORD.fullmatch(word)
        ]
        if len(text) < MIN_BYTES_TO_TELL_RELATIVES:
            words = [word for word in words if word not in self._common_stop_words]
        return [(stem(word, language or self._main_language), word) for word in words]

    def _spell(self, stems: Counter[str]) -> Counter[str]:
        """Count by spelling, so a name is one term though each language stems it its own way."""
        words: Counter[str] = Counter()
        for word_stem, count in stems.items():
            words[self._spellings.get(word_stem, word_stem)] += count
        return words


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


def distinctiveness(counts: sparse.csr_array, groups: Sequence[Groups]) -> Floats:
    """Return how far each term (columns) is peculiar to each group of documents (rows).

    It is 1 if no other document has the term, and 0 if others have it as often. So a word that a
    whole corpus uses is no keyword, though no list of stop words has it.
    """
    present = counts.sign()
    inside = np.stack([present[rows].sum(axis=0) for rows in groups])
    outside = present.sum(axis=0) - inside
    sizes = np.array([len(rows) for rows in groups])[:, None]
    expected = outside * sizes / np.maximum(counts.shape[0] - sizes, 1)
    shares: Floats = np.maximum(1 - expected / np.maximum(inside, 1), 0)
    return shares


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
