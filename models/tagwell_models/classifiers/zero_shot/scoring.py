"""Turns each label's features into a probability, with no examples to calibrate on.

The constants are the same for every taxonomy. They were chosen on several public data sets and
the starter taxonomies together. They are too confident where many labels are near-synonyms.
"""

import math
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tagwell_models.arrays import Floats, Ints, split, starts_of
from tagwell_models.classifiers.decision import Scores
from tagwell_models.classifiers.zero_shot.features import FeatureExtractor
from tagwell_models.classifiers.zero_shot.label_vectors import read_vectors
from tagwell_models.classifiers.zero_shot.phrases import MAX_PHRASE_TEXT_LENGTH, PhraseLookup
from tagwell_models.encoders.text_encoder import PAGE_WINDOW, Encoded, TextEncoder
from tagwell_models.taxonomy.tree import Taxonomy

VALUE_WEIGHTS = np.array([8, 3, 6, 3.5, 6.5]) / 27
PAGE_WEIGHTS = np.array([8, 4, 2, 4, 6]) / 24
"""The weights of the fields of `Features`, in order."""
VALUE_SHORTLIST = 32
PAGE_SHORTLIST = 8
"""The labels that are compared token by token, which costs most in a page's full windows."""
PARENT_PENALTY = 0.02
"""A broad label resembles a little of everything under it."""
PHRASE_BONUS = 0.12
RUNNER_UP_MARGIN = 0.09
"""A label this far behind its window's best is as likely a mere neighbour as a second subject."""
CATCH_ALL = re.compile(r"\b(others?|miscellaneous)\W*$", re.IGNORECASE)
CATCH_ALL_SHARE = 0.15
MAX_PROBABILITY = 0.98
"""Only a known value is certain."""
Scored = tuple[Scores, Floats]
"""Each label's probability, and the text's embedding."""


class _ScoredText(NamedTuple):
    scores: Scores
    """The shape is `(n_windows, n_labels)`."""
    token_ids: Ints
    embedding: Floats


class SemanticScorer:
    def __init__(self, folder: Path, taxonomy: Taxonomy, encoder: TextEncoder) -> None:
        vectors = read_vectors(folder)
        labels = list(taxonomy)
        self._encoder = encoder
        self._extractor = FeatureExtractor(vectors, taxonomy, encoder)
        self._phrases = PhraseLookup(taxonomy)
        self._index = {label.id: i for i, label in enumerate(labels)}
        self._penalty = np.array([PARENT_PENALTY * bool(taxonomy.children(x.id)) for x in labels])
        aliased_share = sum(bool(label.aliases) for label in labels) / len(labels)
        described_share = sum(bool(label.description) for label in labels) / len(labels)
        # Bare names resemble their texts less, and a lead among them or among very many says less.
        self._baseline_scale = 0.7 + 0.15 * (aliased_share + described_share)
        self._inverse_temperature = 24 + 16 * aliased_share * min(1, 250 / len(labels))
        heads = self._extractor.heads
        others = [i for i, x in enumerate(labels) if x.parent and CATCH_ALL.search(x.name)]
        others.sort(key=lambda i: float(vectors.centres[i] @ vectors.centres[heads[i]]))
        broadest = {heads[i]: i for i in others}
        self._catch_alls = {i: np.flatnonzero(heads == head) for head, i in broadest.items()}

    def single_label(self, texts: Sequence[str]) -> Iterator[Scored]:
        """Yield probabilities for labels that compete with each other and with "none of them"."""
        chunks = self._encoder.encode(texts, "query", token_vectors=True)
        scored = self._score(chunks, VALUE_WEIGHTS, VALUE_SHORTLIST)
        for text, (window_scores, token_ids, embedding) in zip(texts, scored, strict=True):
            scores = window_scores.mean(axis=0)
            for label_id, share in self._phrases.shares(text[:MAX_PHRASE_TEXT_LENGTH]).items():
                scores[self._index[label_id]] += PHRASE_BONUS * share
            # A word or two resemble some label by chance more often than a sentence does.
            token_count = max(1, len(token_ids))
            baseline = self._baseline_scale * (0.23 + 0.2 / math.sqrt(token_count))
            odds = np.exp(self._inverse_temperature * (scores - baseline))
            found = np.minimum(self._with_catch_alls(odds / (1 + odds.sum())), MAX_PROBABILITY)
            yield found, embedding

    def multi_label(self, texts: Sequence[str]) -> Iterator[Scored]:
        """Yield independent probabilities.

        A label counts if it stands out in the text as a whole, or clearly in one window.
        """
        chunks = self._encoder.encode(texts, "document", window=PAGE_WINDOW, token_vectors=True)
        for scores, token_ids, embedding in self._score(chunks, PAGE_WEIGHTS, PAGE_SHORTLIST):
            windows = len(scores)
            # Each further window is one more chance of an accidental resemblance, while in the
            # mean of several windows such accidents cancel out.
            window_penalty = 0.02 * math.log(windows)
            scores = np.vstack(
                [scores.mean(axis=0) + 0.06 * (1 - 1 / windows), scores - window_penalty]
            )
            # "Home" resembles housing more than an article about housing does.
            distinct = max(1, len(set(token_ids.tolist())))
            baseline = self._baseline_scale * max(0.255, 0.23 + 0.7 / distinct)
            threshold = np.maximum(baseline, scores.max(axis=1, keepdims=True) - RUNNER_UP_MARGIN)
            margin = (scores - threshold).max(axis=0)
            yield (
                MAX_PROBABILITY / (1 + np.exp(-1.4 * self._inverse_temperature * margin)),
                embedding,
            )

    def _score(
        self, chunks: Iterator[Encoded], weights: Scores, shortlist_size: int
    ) -> Iterator[_ScoredText]:
        """Yield each text's weighted sum of features, for each window and label."""
        for chunk in chunks:
            features = self._extractor.extract(chunk, shortlist_size)
            scores = sum(
                weight * feature for weight, feature in zip(weights, features, strict=True)
            )
            token_counts = np.add.reduceat(chunk.windows.lengths, starts_of(chunk.window_counts))
            yield from map(
                _ScoredText,
                split(scores - self._penalty, chunk.window_counts),
                split(chunk.windows.ids, token_counts),
                self._encoder.ops.to_host(self._encoder.text_vectors(chunk)),
            )

    def _with_catch_alls(self, probabilities: Scores) -> Scores:
        """Move some probability from each family's runners-up to its "Other" label.

        No text resembles "Other". It is right when the family fits but no member stands out.
        """
        for catch_all, family in self._catch_alls.items():
            moved = CATCH_ALL_SHARE * probabilities[family]
            moved[moved.argmax()] = 0
            probabilities[family] -= moved
            probabilities[catch_all] += moved.sum()
        return probabilities
