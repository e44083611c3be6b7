"""Gives the probabilities of the labels that have examples."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from scipy.special import expit, logit, softmax

from tagwell_models.arrays import Bools, Floats
from tagwell_models.classifiers.decision import Scores
from tagwell_models.classifiers.zero_shot.example_head import (
    Calibration,
    DenseHead,
    LexicalHead,
    acceptance_features,
    analyzers,
    read_head_spec,
    stack_features,
    subtree_matrix,
)
from tagwell_models.classifiers.zero_shot.lexical import joined_vectors
from tagwell_models.classifiers.zero_shot.reader import Reader, Reading
from tagwell_models.classifiers.zero_shot.routing import (
    PerView,
    Route,
    View,
    looks_english,
    view_folder,
)
from tagwell_models.model_config import ZeroShotConfig
from tagwell_models.taxonomy.tree import Taxonomy

ERROR_SHARE = 0.7
"""The share of a task's allowed errors that held-out values may use. Real ones are messier."""
MAX_DOUBT = 3
"""However easy its examples were, a value's doubt may be only this many times the allowed."""
MIN_THRESHOLD = 0.5
MIN_PAGE_TOKENS = 12
"""A shorter page is weaker evidence than the examples that the weights were fitted on."""
SURE_MARGIN = 1.35
"""An English value needs no further encoder once it is this far over the threshold, in logits."""
FOREIGN_SURE_MARGIN = 2.6
"""The same in other languages, where words alone mislead more often."""
HOPELESS_MARGIN = 1.1
"""A second encoder seldom lifts an English value that the first left this far under it."""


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

    def threshold(self, precision: float) -> float:
        """Return the lowest threshold at which held-out examples met a precision target."""
        # An example of a page seldom lists every topic that fits, which is margin enough.
        wanted = precision if self._multi_label else 1 - ERROR_SHARE * (1 - precision)
        enough = (threshold for threshold, found in self._precisions if found >= wanted)
        floor = 0 if self._multi_label else 1 - MAX_DOUBT * (1 - precision)
        return min(precision, max(MIN_THRESHOLD, floor, next(enough, 1)))

    def single_label(
        self, texts: Sequence[str], route: Route, readers: PerView[Reader], config: ZeroShotConfig
    ) -> tuple[Scores, dict[int, Floats]]:
        """Return the probabilities of its labels, and the first view's embeddings, by row.

        It is a cascade: the words alone, then with one encoder more each time. A text leaves at
        the first step after which its answer is unlikely to change.
        """
        threshold = logit(self.threshold(config.precision))
        is_english = _is_english(texts, route, readers)
        sure = expit(threshold + np.where(is_english, SURE_MARGIN, FOREIGN_SURE_MARGIN))
        rows = np.arange(len(texts))
        features = [self._lexical_features(texts)]
        probabilities = np.zeros(features[0].shape[:2])
        embeddings: dict[int, Floats] = {}
        for step in self._routes[route]:
            for view in step.views[len(features) - 1 :]:
                reading = readers[view].read([texts[row] for row in rows.tolist()], pages=False)
                features.append(self._dense[view].features(reading.embeddings))
                embeddings = embeddings or dict(zip(rows.tolist(), reading.embeddings, strict=True))
            probabilities[rows] = softmax(_logits(features, step), axis=1)
            is_settled = probabilities[rows].max(axis=1) >= sure[rows]
            if step.views:
                best_subtree = (probabilities[rows] @ self._subtrees)[:, :-1].max(axis=1)
                is_hopeless = best_subtree < expit(threshold - HOPELESS_MARGIN)
                is_settled |= is_english[rows] & (is_hopeless | config.one_encoder_for_english)
            rows = rows[~is_settled]
            features = [feature[~is_settled] for feature in features]
            if not len(rows):
                break
        return probabilities[:, :-1], embeddings

    def multi_label(
        self, texts: Sequence[str], route: Route, readings: Mapping[View, Reading]
    ) -> Scores:
        """Return the probability that each of its labels fits each page."""
        evidence = acceptance_features(self._page_logits(texts, route, readings), self._subtrees)
        probabilities: Scores = expit((evidence * self._routes[route][-1].acceptance).sum(axis=-1))
        return probabilities

    def main_topics(
        self, texts: Sequence[str], route: Route, readings: Mapping[View, Reading]
    ) -> Floats:
        """Return the probability that each of its labels is each page's main topic."""
        shares: Floats = softmax(self._page_logits(texts, route, readings), axis=1)[:, :-1]
        return shares.astype(np.float32)

    def _page_logits(
        self, texts: Sequence[str], route: Route, readings: Mapping[View, Reading]
    ) -> Floats:
        [step] = self._routes[route]
        dense = [self._dense[view].features(readings[view].embeddings) for view in step.views]
        logits = _logits([self._lexical_features(texts), *dense], step)
        # "Home" resembles housing more than an article about housing does.
        length = np.minimum(1, readings[step.views[0]].token_counts / MIN_PAGE_TOKENS)
        weakened: Floats = logits * np.sqrt(length)[:, None]
        return weakened

    def _lexical_features(self, texts: Sequence[str]) -> Floats:
        documents = (map(analyze, texts) for analyze in analyzers(self._multi_label))
        return self._lexical.features(joined_vectors(self._vocabularies, documents))


def _is_english(texts: Sequence[str], route: Route, readers: PerView[Reader]) -> Bools:
    if route != "unclear":
        return np.full(len(texts), route == "native")
    token_counts = np.concatenate([x.lengths for x in readers["primary"].tokenize(texts)])
    return looks_english(texts, token_counts)


def _logits(features: Sequence[Floats], step: Calibration) -> Floats:
    lexical, *dense = features
    logits: Floats = (stack_features(lexical, dense) * step.weights).sum(axis=-1)
    return logits
