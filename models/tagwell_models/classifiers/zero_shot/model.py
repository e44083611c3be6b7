"""Runs a zero-shot version's encoders, and joins what its examples and its taxonomy say."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np
from more_itertools import map_reduce
from scipy.special import logit

from tagwell_core.hashing import digest
from tagwell_models.arrays import Floats, Ints
from tagwell_models.classifiers.decision import Scores
from tagwell_models.classifiers.zero_shot import label_vectors
from tagwell_models.classifiers.zero_shot.ensemble import with_ensemble
from tagwell_models.classifiers.zero_shot.example_scoring import ExampleScorer
from tagwell_models.classifiers.zero_shot.features import FeatureExtractor
from tagwell_models.classifiers.zero_shot.phrases import PhraseLookup, has_phrase
from tagwell_models.classifiers.zero_shot.reader import Reader, Reading
from tagwell_models.classifiers.zero_shot.reading import MAX_VALUE_LENGTH
from tagwell_models.classifiers.zero_shot.routing import VIEWS, PerView, Route, View, view_folder
from tagwell_models.classifiers.zero_shot.scoring import TaxonomyScorer
from tagwell_models.encoders import recent_pages
from tagwell_models.encoders.loading import open_encoder
from tagwell_models.encoders.static_student import TokenTable, student_encoder
from tagwell_models.encoders.text_encoder import TextEncoder
from tagwell_models.model_config import StudentLimits, ZeroShotConfig
from tagwell_models.settings import ModelSettings
from tagwell_models.taxonomy.tree import Taxonomy

PHRASE_CONFIDENCE = 0.95
ADDED_ALIAS_ODDS = 50
MAX_PROBABILITY = 0.99
"""Only a known value is certain."""
NO_LABEL_MARGIN_SHARE = 1 / 3
"""A student's margin counts for less if it gives a page no label, as it does to unfamiliar ones."""
MIN_USUAL_UNKNOWN = 0.005
MAX_NOVELTY = 4
"""A student answers no text that has this many times the usual share of unknown tokens."""


class Scored(NamedTuple):
    probabilities: Scores
    """One for each label of the taxonomy."""
    embedding: Floats | None
    """None if the text's words alone gave a sure answer."""
    space: str
    """A digest of what made the embedding."""


class ZeroShotModel:
    def __init__(
        self, folder: Path, config: ZeroShotConfig, taxonomy: Taxonomy, settings: ModelSettings
    ) -> None:
        self._folder = folder
        self._config = config
        self._taxonomy = taxonomy
        self._settings = msgspec.structs.replace(settings, max_tokens=config.max_tokens)
        self._index = {label.id: i for i, label in enumerate(taxonomy)}
        self._is_leaf = np.array([not taxonomy.children(label.id) for label in taxonomy])
        self._spaces: dict[View, str] = {
            "primary": digest(config.encoder_key or "", config.multi_label),
            "multilingual": digest(config.multilingual_key or "", config.multi_label),
        }
        self.by_examples = None
        self.by_taxonomy = None
        if config.examples:
            self.by_examples = ExampleScorer(folder, taxonomy, multi_label=config.multi_label)
        if (folder / label_vectors.FILE).is_file() or not config.examples:
            self.by_taxonomy = TaxonomyScorer(folder, config, taxonomy)
        self._phrases = PhraseLookup(taxonomy) if config.matcher == "phrases" else None
        self.readers = PerView(self._open_reader)
        self._tables = PerView(lambda view: TokenTable.load(view_folder(folder, view)))
        self._students = PerView(self._open_student)

    def thresholds(self, precision: float) -> Scores:
        """Return the probability from which each label is accepted."""
        thresholds = np.full(len(self._index), precision)
        # The adapted threshold was chosen for the version's own target, and meets no higher one.
        if self._config.adapted and precision <= self._config.precision:
            thresholds = np.full(len(self._index), self._config.adapted.threshold)
        if self.by_examples:
            thresholds[self.by_examples.columns] = self.by_examples.threshold(precision)
        return thresholds

    def score(self, texts: Sequence[str], routes: Sequence[Route], *, pages: bool) -> list[Scored]:
        """Score texts that each have their route. Pages may have several labels each."""
        scored: dict[int, Scored] = {}
        students = self._config.adapted.students if self._config.adapted else {}
        for route, rows in map_reduce(range(len(texts)), routes.__getitem__).items():
            if route in students and pages == self._config.multi_label:
                own = [texts[row] for row in rows]
                sure = self._sure_by_student(own, route, students[route])
                scored.update((rows[position], found) for position, found in sure)
            rest = [row for row in rows if row not in scored]
            found = self._score_with(self.readers, [texts[row] for row in rest], route, pages)
            scored.update(zip(rest, found, strict=True))
        return [scored[row] for row in range(len(texts))]

    def read(self, texts: Sequence[str], route: Route, *, pages: bool) -> dict[View, Reading]:
        """Read texts of one route with its encoders."""
        readings = {view: self.readers[view].read(texts, pages=pages) for view in VIEWS[route]}
        if self._config.ensemble and "multilingual" in readings and not pages:
            readings["multilingual"] = with_ensemble(texts, readings, self.readers)
        return readings

    def ask_student(
        self, texts: Sequence[str], route: Route
    ) -> tuple[list[Scored], Floats, Floats]:
        """Return a student's answers, their margins, and each text's share of unknown tokens.

        A margin says how far, in logits, the answer is from another one.
        """
        [view] = VIEWS[route]
        pages = self._config.multi_label
        chunks = list(self._students[view].tokenize(texts))
        reading = self._students[view].read_chunks(chunks, pages=pages)
        scored = self._score_with(self._students, texts, route, pages, {view: reading})
        probabilities = np.array([found.probabilities for found in scored]).clip(min=1e-9)
        margins = logit(probabilities) - logit(self.thresholds(self._config.precision))
        if pages:
            of_leaves = margins[:, self._is_leaf]
            has_label = of_leaves.max(axis=1) >= 0
            least = np.abs(of_leaves).min(axis=1) * np.where(has_label, 1, NO_LABEL_MARGIN_SHARE)
        else:
            least = margins.max(axis=1)
        return scored, least, np.concatenate(list(map(self._tables[view].unknown_shares, chunks)))

    def _sure_by_student(
        self, texts: Sequence[str], route: Route, limits: StudentLimits
    ) -> Iterator[tuple[int, Scored]]:
        scored, margins, unknown = self.ask_student(texts, route)
        novelty = unknown / max(MIN_USUAL_UNKNOWN, limits.max_unknown)
        is_sure = (margins >= limits.min_margin * np.maximum(1, novelty)) & (novelty <= MAX_NOVELTY)
        for row in np.flatnonzero(is_sure).tolist():
            # Drift would take the student's errors for a change of subject.
            space = digest(scored[row].space, "student")
            yield row, scored[row]._replace(space=space)

    def _score_with(
        self,
        readers: PerView[Reader],
        texts: Sequence[str],
        route: Route,
        pages: bool,
        readings: Mapping[View, Reading] | None = None,
    ) -> list[Scored]:
        """Score texts with these readers, unless `readings` says what they make of the texts."""
        if not texts:
            return []
        views = VIEWS[route]
        embeddings: Mapping[int, Floats] = {}
        if readings is None:
            is_needed = self.by_taxonomy is not None or self._config.multi_label
            readings = self.read(texts, route, pages=pages) if is_needed else {}
        probabilities: Scores = np.zeros((len(texts), len(self._index)))
        if self.by_taxonomy:
            probabilities = self.by_taxonomy.probabilities(texts, route, readings, pages=pages)
            self._apply_phrases(texts, probabilities)
        if self.by_examples:
            probabilities[:, self.by_examples.columns] = 0
            if self._config.multi_label:
                own = self.by_examples.multi_label(texts, route, readings)
            else:
                own, embeddings = self.by_examples.single_label(texts, route, readers, self._config)
                own = self._favour_added_aliases(texts, own, self.by_examples.columns)
                # Labels with no examples take their share first, so a user's new label can win.
                own *= 1 - probabilities.sum(axis=1, keepdims=True)
            probabilities[:, self.by_examples.columns] = own
        if readings:
            first = readings[views[0]].embeddings
            embeddings = dict(enumerate(first))
            if pages:
                recent_pages.remember(readers[views[0]].encoder.spec, texts, first)
        return [
            Scored(row, embeddings.get(number), self._spaces[views[0]])
            for number, row in enumerate(np.minimum(probabilities, MAX_PROBABILITY))
        ]

    def _favour_added_aliases(self, texts: Sequence[str], own: Scores, columns: Ints) -> Scores:
        """Raise the odds of a starter label where a text has an alias that the user gave it."""
        for row, text in zip(own, texts, strict=True):
            for label, aliases in self._config.added_aliases.items():
                if not any(has_phrase(text[:MAX_VALUE_LENGTH], alias) for alias in aliases):
                    continue
                is_label = columns == self._index[label]
                if self._phrases and self._phrases.find(text[:MAX_VALUE_LENGTH]) == label:
                    row[:] = PHRASE_CONFIDENCE * is_label
                else:
                    boost = (ADDED_ALIAS_ODDS - 1) * row * is_label
                    row[:] = (row + boost) / (1 + boost.sum())
        return own

    def _apply_phrases(self, texts: Sequence[str], probabilities: Scores) -> None:
        for row, text in zip(probabilities, texts, strict=True):
            label = self._phrases.find(text[:MAX_VALUE_LENGTH]) if self._phrases else None
            if label:
                row[:] = 0
                row[self._index[label]] = PHRASE_CONFIDENCE

    def _open_reader(self, view: View) -> Reader:
        encoder = open_encoder(view_folder(self._folder, view), self._settings)
        return Reader(encoder, self._extractor(view, encoder))

    def _open_student(self, view: View) -> Reader:
        folder = view_folder(self._folder, view)
        encoder = student_encoder(folder, self._tables[view], self._config.max_tokens)
        return Reader(encoder, self._extractor(view, encoder), cache=False)

    def _extractor(self, view: View, encoder: TextEncoder) -> FeatureExtractor | None:
        if self.by_taxonomy is None:
            return None
        vectors = label_vectors.read_vectors(view_folder(self._folder, view))
        return FeatureExtractor(vectors, self._taxonomy, encoder)
