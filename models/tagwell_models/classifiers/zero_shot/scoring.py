"""Gives each label a probability from what the taxonomy says of it, with no examples to fit on.

The constants are the same for every taxonomy. They were chosen on several public data sets and
the starter taxonomies together. They are too confident where many labels are near-synonyms.
"""

import math
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from scipy.special import expit, logsumexp

from tagwell_models.arrays import Floats, split
from tagwell_models.classifiers.decision import Scores
from tagwell_models.classifiers.zero_shot.features import FeatureExtractor
from tagwell_models.classifiers.zero_shot.label_vectors import read_vectors
from tagwell_models.classifiers.zero_shot.lexical import TfidfMatcher, character_terms
from tagwell_models.classifiers.zero_shot.phrases import PhraseLookup
from tagwell_models.classifiers.zero_shot.reading import MAX_VALUE_LENGTH
from tagwell_models.classifiers.zero_shot.routing import PerView, Route, View, view_folder
from tagwell_models.encoders.text_encoder import Encoded, TextEncoder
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
COGNATE_WEIGHT = 0.2
"""Across languages, parts of words match where whole words don't."""
ROUTE_BASELINES: dict[Route, float] = {"native": 0, "unclear": 0.08, "foreign": 0.16}
"""What the multilingual encoder and cognates add, for one token, to a label that does not fit."""
MAX_SUBJECTS = 2.5
"""A page's label is likely if it has about this many times less than all the odds, or more."""
CATCH_ALL = re.compile(r"\b(others?|miscellaneous)\W*$", re.IGNORECASE)
CATCH_ALL_SHARE = 0.15


class TaxonomyScorer:
    def __init__(self, folder: Path, taxonomy: Taxonomy, encoders: PerView[TextEncoder]) -> None:
        labels = list(taxonomy)
        self._extractors = PerView(
            lambda view: FeatureExtractor(
                read_vectors(view_folder(folder, view)), taxonomy, encoders[view]
            )
        )
        self._cognates = PerView(
            lambda view: TfidfMatcher(taxonomy, character_terms) if view != "primary" else None
        )
        self._phrases = PhraseLookup(taxonomy)
        self._index = {label.id: i for i, label in enumerate(labels)}
        self._penalty = np.array([PARENT_PENALTY * bool(taxonomy.children(x.id)) for x in labels])
        aliased_share = sum(bool(x.aliases or x.examples) for x in labels) / len(labels)
        described_share = sum(bool(x.description or x.examples) for x in labels) / len(labels)
        detailed_share = max(aliased_share, described_share)
        # Bare names resemble their texts less, and a lead among them or among very many says less.
        self._baseline_scale = 0.7 + 0.15 * (aliased_share + described_share)
        self._inverse_temperature = 24 + 8 * detailed_share * min(1, 250 / len(labels))
        centres = read_vectors(folder).centres
        heads = self._extractors["primary"].heads
        others = [i for i, x in enumerate(labels) if x.parent and CATCH_ALL.search(x.name)]
        others.sort(key=lambda i: float(centres[i] @ centres[heads[i]]))
        broadest = {heads[i]: i for i in others}
        self._catch_alls = {i: np.flatnonzero(heads == head) for head, i in broadest.items()}

    def similarities(
        self, view: View, texts: Sequence[str], encoded: Encoded, *, pages: bool
    ) -> Scores:
        """Return each text's weighted sum of features for each label, over all its windows."""
        extractor = self._extractors[view]
        features = extractor.extract(encoded, PAGE_SHORTLIST if pages else VALUE_SHORTLIST)
        weights = PAGE_WEIGHTS if pages else VALUE_WEIGHTS
        windows = (np.stack(features, axis=-1) * weights).sum(axis=-1)
        scores = np.stack([x.mean(axis=0) for x in split(windows, encoded.window_counts)])
        cognates = self._cognates[view]
        if cognates:
            scores += COGNATE_WEIGHT * cognates.scores(texts)
        if not pages:
            for row, text in zip(scores, texts, strict=True):
                for label_id, share in self._phrases.shares(text[:MAX_VALUE_LENGTH]).items():
                    row[self._index[label_id]] += PHRASE_BONUS * share
        penalised: Scores = scores - self._penalty
        return penalised

    def single_label(self, similarities: Floats, route: Route, n_tokens: int) -> Scores:
        """Return probabilities for labels that compete with each other and with "none of them"."""
        # A word or two resemble some label by chance more often than a sentence does.
        brevity = 1 / math.sqrt(max(1, n_tokens))
        baseline = self._baseline_scale * (0.23 + 0.2 * brevity) + ROUTE_BASELINES[route] * brevity
        margins = similarities - baseline
        odds = np.exp(self._inverse_temperature * margins)
        return self._with_catch_alls(odds / (1 + odds.sum()))

    def multi_label(self, similarities: Floats, route: Route, n_tokens: int) -> Scores:
        """Return independent probabilities.

        A label must resemble the page as a whole, and hold its own against the other labels.
        """
        # "Home" resembles housing more than an article about housing does.
        baseline = self._baseline_scale * (0.2 + 1 / max(1, n_tokens))
        logits = self._inverse_temperature * (similarities - baseline)
        lead = logits - logsumexp(logits) + math.log(MAX_SUBJECTS)
        probabilities: Scores = expit(1.4 * logits) * expit(2 + 1.8 * lead)
        return probabilities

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
