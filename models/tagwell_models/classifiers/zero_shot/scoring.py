"""Gives each label a probability from what the taxonomy says of it, with no examples to fit on.

The constants are the same for every taxonomy. They were chosen on several public data sets and
the starter taxonomies together. They are too confident where many labels are near-synonyms.
"""

import re
from collections.abc import Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path

import numpy as np

from tagwell_models.arrays import Floats, Ints
from tagwell_models.classifiers.decision import Scores
from tagwell_models.classifiers.zero_shot.adaptation import Adaptation
from tagwell_models.classifiers.zero_shot.background import Background
from tagwell_models.classifiers.zero_shot.features import family_heads
from tagwell_models.classifiers.zero_shot.label_vectors import read_vectors
from tagwell_models.classifiers.zero_shot.lexical import TfidfMatcher, character_terms
from tagwell_models.classifiers.zero_shot.phrases import PhraseLookup
from tagwell_models.classifiers.zero_shot.reader import Reading
from tagwell_models.classifiers.zero_shot.reading import MAX_VALUE_LENGTH
from tagwell_models.classifiers.zero_shot.routing import (
    VIEWS,
    PerView,
    Route,
    View,
    looks_english,
    view_folder,
)
from tagwell_models.model_config import ZeroShotConfig
from tagwell_models.taxonomy.tree import Taxonomy

PARENT_PENALTY = 0.02
"""A broad label resembles a little of everything under it."""
PHRASE_BONUS = 0.12
COGNATE_WEIGHT = 0.2
"""Across languages, parts of words match where whole words don't."""
ROUTE_BASELINES: dict[Route, float] = {"native": 0, "unclear": 0.08, "foreign": 0.16}
"""What the multilingual encoder and cognates add, for one token, to a label that does not fit."""
PAGE_INVERSE_TEMPERATURE = 40
RIVALRY = 0.25
"""How much a page's labels compete. At 1 it could have only one, and at 0 they would not at all."""
CATCH_ALL = re.compile(r"\b(others?|miscellaneous)\W*$", re.IGNORECASE)
CATCH_ALL_SHARE = 0.15


class TaxonomyScorer:
    def __init__(self, folder: Path, config: ZeroShotConfig, taxonomy: Taxonomy) -> None:
        labels = list(taxonomy)
        self._taxonomy = taxonomy
        self._multi_label = config.multi_label
        self._background = Background(folder) if config.background else None
        self._adaptations = PerView(lambda view: Adaptation.load(view_folder(folder, view)))
        self._phrases = PhraseLookup(taxonomy)
        self._index = {label.id: i for i, label in enumerate(labels)}
        self._penalty = np.array([PARENT_PENALTY * bool(taxonomy.children(x.id)) for x in labels])
        aliased_share = sum(bool(x.aliases or x.examples) for x in labels) / len(labels)
        described_share = sum(bool(x.description or x.examples) for x in labels) / len(labels)
        detailed_share = max(aliased_share, described_share)
        # Bare names resemble their texts less, and a lead among them or among very many says less.
        self._baseline_scale = 0.7 + 0.15 * (aliased_share + described_share)
        self._inverse_temperature = 24 + 8 * detailed_share * min(1, 250 / len(labels)) ** 2
        centres = read_vectors(folder).centres
        heads = family_heads(taxonomy)
        others = [i for i, x in enumerate(labels) if x.parent and CATCH_ALL.search(x.name)]
        others.sort(key=lambda i: float(centres[i] @ centres[heads[i]]))
        broadest = {heads[i]: i for i in others}
        self._catch_alls = {i: np.flatnonzero(heads == head) for head, i in broadest.items()}

    def probabilities(
        self, texts: Sequence[str], route: Route, readings: Mapping[View, Reading], *, pages: bool
    ) -> Scores:
        """Return every label's probability, for texts of one route."""
        similarities = self.similarities(texts, route, readings, pages=pages)
        n_tokens = readings[VIEWS[route][0]].token_counts

        def convert(own: Floats, as_route: Route) -> Scores:
            return self._activation(self._logits(own, as_route, n_tokens, pages), pages=pages)

        unadapted = convert(np.mean(list(similarities.values()), axis=0), route)
        if route == "unclear":
            is_english = looks_english(texts, n_tokens)
            as_foreign = convert(similarities["multilingual"], "foreign")
            is_surer = as_foreign.max(axis=1) > unadapted.max(axis=1)
            unadapted[is_surer] = as_foreign[is_surer]
            unadapted[is_english] = convert(similarities["primary"], "native")[is_english]
        by_view = []
        for view, own in similarities.items():
            # The items of a list are not the texts that a multi-label task was adapted to.
            adaptation = self._adaptations[view] if pages == self._multi_label else None
            if adaptation:
                embeddings = readings[view].embeddings
                activation = partial(self._activation, pages=pages)
                by_view.append(adaptation.probabilities(embeddings, own, unadapted, activation))
        probabilities: Scores = np.mean(by_view, axis=0) if by_view else unadapted
        return probabilities

    def similarities(
        self, texts: Sequence[str], route: Route, readings: Mapping[View, Reading], *, pages: bool
    ) -> dict[View, Floats]:
        """Return each text's similarity to each label, in each view of its route."""
        if self._background:
            found = self._background.inform(texts, route, readings)
        else:
            found = {view: readings[view].similarities for view in VIEWS[route]}
        bonus = np.tile(-self._penalty, (len(texts), 1)).astype(np.float32)
        for row, text in zip(bonus, () if pages else texts, strict=False):
            for label_id, share in self._phrases.shares(text[:MAX_VALUE_LENGTH]).items():
                row[self._index[label_id]] += PHRASE_BONUS * share
        if "multilingual" in found:
            cognates = COGNATE_WEIGHT * self._cognates.scores(texts)
            found["multilingual"] = found["multilingual"] + cognates
        return {view: similarities + bonus for view, similarities in found.items()}

    def _activation(self, logits: Floats, *, pages: bool) -> Scores:
        """Turn logits into probabilities. Each label competes with "none", whose logit is 0."""
        odds = np.exp(logits, dtype=np.float64)
        rivals = odds.sum(axis=1, keepdims=True) - odds
        probabilities: Scores = odds / (1 + odds + (RIVALRY if pages else 1) * rivals)
        for row in () if pages else probabilities:
            self._move_to_catch_alls(row)
        return probabilities

    def _logits(self, similarities: Floats, route: Route, n_tokens: Ints, pages: bool) -> Floats:
        # A word or two resemble some label by chance more often than a sentence does.
        brevity = 1 / np.sqrt(np.maximum(1, n_tokens))[:, None]
        chance = 0.22 + brevity**2 if pages else 0.23 + 0.2 * brevity
        baseline = self._baseline_scale * chance + ROUTE_BASELINES[route] * brevity
        inverse_temperature = PAGE_INVERSE_TEMPERATURE if pages else self._inverse_temperature
        logits: Floats = (inverse_temperature * (similarities - baseline)).astype(np.float32)
        return logits

    @cached_property
    def _cognates(self) -> TfidfMatcher:
        return TfidfMatcher(self._taxonomy, character_terms)

    def _move_to_catch_alls(self, probabilities: Scores) -> None:
        """Move some probability from each family's runners-up to its "Other" label.

        No text resembles "Other". It is right when the family fits but no member stands out.
        """
        for catch_all, family in self._catch_alls.items():
            moved = CATCH_ALL_SHARE * probabilities[family]
            moved[moved.argmax()] = 0
            probabilities[family] -= moved
            probabilities[catch_all] += moved.sum()
