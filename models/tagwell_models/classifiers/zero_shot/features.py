"""The ways in which a piece of text resembles each label. Each is a cosine, or a mean of some."""

from typing import NamedTuple

import numpy as np

from tagwell_models.classifiers.decision import Scores
from tagwell_models.classifiers.zero_shot.label_vectors import LabelVectors
from tagwell_models.classifiers.zero_shot.lexical import Wording
from tagwell_models.encoders.text_encoder import Window, unit
from tagwell_models.taxonomy.tree import Taxonomy


class Evidence(NamedTuple):
    centre: Scores
    """To the label as a whole: its name, aliases and description."""
    spelling: Scores
    """To the closest of its name and aliases."""
    family: Scores
    """To the label together with its parent and siblings."""
    wording: Scores
    tokens: Scores
    """Of each token to the label's closest token, with rare tokens counting most."""


class Comparer:
    def __init__(self, vectors: LabelVectors, taxonomy: Taxonomy) -> None:
        self._vectors = vectors
        self._wording = Wording(taxonomy)
        index = {label.id: i for i, label in enumerate(taxonomy)}
        self.heads = np.array([index[taxonomy[x.parent or x.id].id] for x in taxonomy])
        """For each label its parent, or itself if it is a root."""
        self._families = np.zeros_like(vectors.centres)
        np.add.at(self._families, self.heads, vectors.centres)
        self._families = unit(self._families)

    def compare(self, text: str, window: Window, shortlist: int) -> Evidence:
        vectors = self._vectors
        centre = _cosines(vectors.centres, window.vector)
        spelled = _cosines(vectors.spellings, window.vector)
        spelling = np.maximum.reduceat(spelled, vectors.spelling_starts[:-1])
        family = _cosines(self._families, window.vector)[self.heads]
        wording = self._wording.scores(text)
        likely = np.argsort(-(2 * centre + spelling + family + wording), kind="stable")[:shortlist]
        return Evidence(centre, spelling, family, wording, self._tokens(window, likely.tolist()))

    def _tokens(self, window: Window, shortlist: list[int]) -> Scores:
        """Too slow for every label, so those off the shortlist get the lowest score on it."""
        vectors, starts = self._vectors, self._vectors.token_starts
        if not window.tokens:
            return np.zeros(len(vectors.centres))
        theirs = [vectors.tokens[starts[i] : starts[i + 1]] for i in shortlist]
        ours = unit(unit(window.token_vectors) - vectors.common)
        cosines = ours @ np.vstack(theirs, dtype=np.float32).T
        closest = np.maximum.reduceat(cosines, np.cumsum([0, *map(len, theirs[:-1])]), axis=1)
        matched = np.average(closest, axis=0, weights=vectors.rarity[window.tokens]) / 127
        scores = np.full(len(vectors.centres), matched.min())
        scores[shortlist] = matched
        return scores


def _cosines(rows: Scores, vector: Scores) -> Scores:
    # Not @: BLAS would wake its threads for a product this small, and they spin afterwards.
    cosines: Scores = np.einsum("ij,j->i", rows, vector)
    return cosines
