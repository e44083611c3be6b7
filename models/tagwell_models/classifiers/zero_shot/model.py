"""Runs a zero-shot version's encoders, and joins what its examples and its taxonomy say."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np
from more_itertools import map_reduce

from tagwell_core.hashing import digest
from tagwell_models.arrays import Floats, Ints, l2_normalize, starts_of
from tagwell_models.classifiers.decision import Scores
from tagwell_models.classifiers.zero_shot import label_vectors
from tagwell_models.classifiers.zero_shot.example_scoring import ExampleScorer
from tagwell_models.classifiers.zero_shot.phrases import PhraseLookup
from tagwell_models.classifiers.zero_shot.reading import MAX_VALUE_LENGTH
from tagwell_models.classifiers.zero_shot.routing import VIEWS, PerView, Route, View, view_folder
from tagwell_models.classifiers.zero_shot.scoring import TaxonomyScorer
from tagwell_models.encoders.loading import open_encoder
from tagwell_models.encoders.text_encoder import PAGE_WINDOW, Encoded, TextEncoder
from tagwell_models.model_config import ZeroShotConfig
from tagwell_models.settings import ModelSettings
from tagwell_models.taxonomy.tree import Taxonomy

PHRASE_CONFIDENCE = 0.95
MAX_PROBABILITY = 0.99
"""Only a known value is certain."""


class Scored(NamedTuple):
    probabilities: Scores
    """One for each label of the taxonomy."""
    embedding: Floats
    space: str
    """A digest of what made the embedding."""


class Reading(NamedTuple):
    """Some texts, as one view reads them."""

    embeddings: Floats
    token_counts: Ints
    similarities: Scores
    """Each text's to each label, or no columns if examples speak for every label."""


class ZeroShotModel:
    def __init__(
        self, folder: Path, config: ZeroShotConfig, taxonomy: Taxonomy, settings: ModelSettings
    ) -> None:
        settings = msgspec.structs.replace(settings, max_tokens=config.max_tokens)
        self.encoders = PerView(lambda view: open_encoder(view_folder(folder, view), settings))
        self._multi_label = config.multi_label
        self._index = {label.id: i for i, label in enumerate(taxonomy)}
        self._spaces: dict[View, str] = {
            "primary": digest(config.encoder_key or "", config.multi_label),
            "multilingual": digest(config.multilingual_key or "", config.multi_label),
        }
        self._by_examples = None
        self._by_taxonomy = None
        if config.examples:
            self._by_examples = ExampleScorer(folder, taxonomy, multi_label=config.multi_label)
        if (folder / label_vectors.FILE).is_file() or not config.examples:
            self._by_taxonomy = TaxonomyScorer(folder, taxonomy, self.encoders)
        self._phrases = PhraseLookup(taxonomy) if config.matcher == "phrases" else None

    def thresholds(self, precision: float) -> Scores:
        """Return the probability from which each label is accepted."""
        thresholds = np.full(len(self._index), precision)
        if self._by_examples:
            thresholds[self._by_examples.columns] = self._by_examples.threshold(precision)
        return thresholds

    def score(self, texts: Sequence[str], routes: Sequence[Route], *, pages: bool) -> list[Scored]:
        """Score texts that each have their route. Pages may have several labels each."""
        scored: dict[int, Scored] = {}
        for route, rows in map_reduce(range(len(texts)), routes.__getitem__).items():
            found = self._score_route([texts[row] for row in rows], route, pages)
            scored.update(zip(rows, found, strict=True))
        return [scored[row] for row in range(len(texts))]

    def _score_route(self, texts: Sequence[str], route: Route, pages: bool) -> Iterator[Scored]:
        views = self._by_examples.views(route) if self._by_examples else VIEWS[route]
        readings = {view: self.read(view, texts, pages=pages) for view in views}
        token_counts = readings[views[0]].token_counts
        probabilities = np.zeros((len(texts), len(self._index)))
        if self._by_taxonomy:
            similarities = np.mean([readings[view].similarities for view in VIEWS[route]], axis=0)
            convert = self._by_taxonomy.multi_label if pages else self._by_taxonomy.single_label
            for row, n_tokens in enumerate(token_counts.tolist()):
                probabilities[row] = convert(similarities[row], route, n_tokens)
            self._apply_phrases(texts, probabilities)
        if self._by_examples:
            embeddings = {view: reading.embeddings for view, reading in readings.items()}
            own = self._by_examples.probabilities(texts, route, embeddings, token_counts)
            probabilities[:, self._by_examples.columns] = 0
            if not self._multi_label:
                # Labels with no examples take their share first, so a user's new label can win.
                own *= 1 - probabilities.sum(axis=1, keepdims=True)
            probabilities[:, self._by_examples.columns] = own
        capped = np.minimum(probabilities, MAX_PROBABILITY)
        for row, embedding in zip(capped, readings[views[0]].embeddings, strict=True):
            yield Scored(row, embedding, self._spaces[views[0]])

    def read(self, view: View, texts: Sequence[str], *, pages: bool) -> Reading:
        encoder = self.encoders[view]
        chunks = []
        start = 0
        for encoded in encode(encoder, texts, pages=pages, token_vectors=bool(self._by_taxonomy)):
            own = texts[start : start + len(encoded.window_counts)]
            start += len(own)
            similarities: Scores = np.zeros((len(own), 0))
            if self._by_taxonomy:
                similarities = self._by_taxonomy.similarities(view, own, encoded, pages=pages)
            token_counts = np.add.reduceat(
                encoded.windows.lengths, starts_of(encoded.window_counts)
            )
            chunks.append((embeddings_of(encoder, encoded), token_counts, similarities))
        return Reading(*map(np.concatenate, zip(*chunks, strict=True)))

    def _apply_phrases(self, texts: Sequence[str], probabilities: Scores) -> None:
        for row, text in zip(probabilities, texts, strict=True):
            label = self._phrases.find(text[:MAX_VALUE_LENGTH]) if self._phrases else None
            if label:
                row[:] = 0
                row[self._index[label]] = PHRASE_CONFIDENCE


def encode(
    encoder: TextEncoder, texts: Sequence[str], *, pages: bool, token_vectors: bool = False
) -> Iterator[Encoded]:
    """Encode texts in lower case, since an encoder that tells cases apart misreads capitals."""
    lowered = [text.lower() for text in texts]
    if pages:
        return encoder.encode(lowered, "document", window=PAGE_WINDOW, token_vectors=token_vectors)
    return encoder.encode(lowered, "query", token_vectors=token_vectors)


def embeddings_of(encoder: TextEncoder, encoded: Encoded) -> Floats:
    """Return a unit vector for each text. Its first window, with the title, counts twice."""
    ops = encoder.ops
    means = ops.to_host(ops.segment_mean(encoded.vectors, encoded.window_counts))
    firsts = ops.to_host(encoded.vectors[ops.to_device(starts_of(encoded.window_counts))])
    return l2_normalize(means * encoded.window_counts[:, None].astype(np.float32) + firsts)
