"""Gives the probabilities of the labels that have examples."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from scipy.special import expit, softmax

from tagwell_models.arrays import Floats, Ints
from tagwell_models.classifiers.decision import Scores
from tagwell_models.classifiers.zero_shot.example_head import (
    DenseHead,
    LexicalHead,
    acceptance_features,
    analyzers,
    read_head_spec,
    stack_features,
    subtree_matrix,
)
from tagwell_models.classifiers.zero_shot.lexical import joined_vectors
from tagwell_models.classifiers.zero_shot.routing import PerView, Route, View, view_folder
from tagwell_models.taxonomy.tree import Taxonomy

ERROR_SHARE = 0.7
"""The share of a task's allowed errors that held-out values may use. Real ones are messier."""
MIN_THRESHOLD = 0.5
MIN_PAGE_TOKENS = 12
"""A shorter page is weaker evidence than the examples that the weights were fitted on."""


class ExampleScorer:
    def __init__(self, folder: Path, taxonomy: Taxonomy, *, multi_label: bool) -> None:
        spec = read_head_spec(folder)
        index = {label.id: i for i, label in enumerate(taxonomy)}
        self.columns = np.array([index[label] for label in spec.labels])
        """Where its labels are among the taxonomy's."""
        self._routes = spec.routes
        self._precisions = spec.precisions
        self._multi_label = multi_label
        self._lexical, self._vocabularies = LexicalHead.load(folder, spec)
        self._dense = PerView(lambda view: DenseHead.load(view_folder(folder, view)))
        self._subtrees = subtree_matrix(spec.labels, taxonomy)

    def views(self, route: Route) -> tuple[View, ...]:
        return self._routes[route].views

    def threshold(self, precision: float) -> float:
        """Return the lowest threshold at which held-out examples met a precision target."""
        # An example of a page seldom lists every topic that fits, which is margin enough.
        wanted = precision if self._multi_label else 1 - ERROR_SHARE * (1 - precision)
        enough = (threshold for threshold, found in self._precisions if found >= wanted)
        return min(precision, max(MIN_THRESHOLD, next(enough, 1)))

    def probabilities(
        self, texts: Sequence[str], route: Route, embeddings: Mapping[View, Floats], n_tokens: Ints
    ) -> Scores:
        """Return the probabilities of its own labels, for texts of one route."""
        calibration = self._routes[route]
        documents = (map(analyze, texts) for analyze in analyzers(self._multi_label))
        lexical = self._lexical.features(joined_vectors(self._vocabularies, documents))
        dense = [self._dense[view].features(embeddings[view]) for view in calibration.views]
        logits = (stack_features(lexical, dense) * calibration.weights).sum(axis=-1)
        probabilities: Scores
        if self._multi_label:
            # "Home" resembles housing more than an article about housing does.
            logits *= np.sqrt(np.minimum(1, n_tokens / MIN_PAGE_TOKENS))[:, None]
            evidence = acceptance_features(logits, self._subtrees)
            probabilities = expit((evidence * calibration.acceptance).sum(axis=-1))
        else:
            probabilities = softmax(logits, axis=1)[:, :-1]
        return probabilities
