"""The ways in which a window of text resembles each label. Each is a cosine, or a mean of some."""

from functools import partial
from typing import NamedTuple

import numpy as np

from tagwell_models.arrays import DeviceArray, Floats, Ints, l2_normalize, padded_ranges
from tagwell_models.classifiers.decision import Scores
from tagwell_models.classifiers.zero_shot.label_vectors import INT8_SCALE, LabelVectors
from tagwell_models.classifiers.zero_shot.lexical import TfidfMatcher
from tagwell_models.encoders.text_encoder import Encoded, TextEncoder
from tagwell_models.languages import detect_language
from tagwell_models.stemming import stems
from tagwell_models.taxonomy.tree import Taxonomy

VALUE_WEIGHTS = np.array([8, 3, 6, 3.5, 6.5]) / 27
PAGE_WEIGHTS = np.array([8, 4, 2, 4, 6]) / 24
"""The weights of the fields of `Features`, in order."""
VALUE_SHORTLIST = 32
PAGE_SHORTLIST = 8
"""The labels that are compared token by token, which costs most in a page's full windows."""
MAX_BATCHED_PAIRS = 2048
"""How many pairs of a window and a label are compared token by token at a time, on a GPU."""


class Features(NamedTuple):
    """Each has the shape `(n_windows, n_labels)`."""

    centre: Scores
    """The cosine to the label as a whole: its name, aliases and description."""
    spelling: Scores
    """The cosine to the closest of its name and aliases."""
    family: Scores
    """The cosine to the label together with its parent and siblings."""
    lexical: Scores
    """The cosine of the TF-IDF vectors."""
    tokens: Scores
    """The mean cosine of each token to the label's closest token, weighted by IDF."""


def family_heads(taxonomy: Taxonomy) -> Ints:
    """Return the position of each label's parent, or its own if it is a root."""
    index = {label.id: i for i, label in enumerate(taxonomy)}
    return np.array([index[taxonomy[label.parent or label.id].id] for label in taxonomy])


class FeatureExtractor:
    """Compares vectors on the encoder's device, so that token vectors never leave it."""

    def __init__(self, vectors: LabelVectors, taxonomy: Taxonomy, encoder: TextEncoder) -> None:
        self.n_labels = len(vectors.centres)
        self._heads = family_heads(taxonomy)
        families = np.zeros_like(vectors.centres)
        np.add.at(families, self._heads, vectors.centres)

        language = detect_language(" ".join(f"{x.name} {x.description}".lower() for x in taxonomy))
        self._encoder = encoder
        self._ops = encoder.ops
        self._tfidf = TfidfMatcher(taxonomy, partial(stems, language=language))
        self._idf = vectors.rarity
        self._spelling_counts = np.diff(vectors.spelling_starts)
        self._token_starts = vectors.token_starts
        self._token_counts = np.diff(vectors.token_starts)
        to_device = self._ops.to_device
        self._centres = to_device(vectors.centres)
        self._families = to_device(l2_normalize(families))
        self._spellings = to_device(vectors.spellings)
        self._label_tokens = to_device(vectors.tokens)
        self._common = to_device(vectors.common)

    def similarities(self, encoded: Encoded, *, pages: bool) -> Scores:
        """Return each window's weighted sum of features, for each label."""
        features = self._extract(encoded, PAGE_SHORTLIST if pages else VALUE_SHORTLIST)
        weights = PAGE_WEIGHTS if pages else VALUE_WEIGHTS
        weighted: Scores = (np.stack(features, axis=-1) * weights).sum(axis=-1)
        return weighted

    def _extract(self, encoded: Encoded, shortlist_size: int) -> Features:
        """Compare each window with every label, and token by token with its best few."""
        ops = self._ops
        spelled = ops.similarities(self._spellings, encoded.vectors)
        cosines = [
            ops.similarities(encoded.vectors, self._centres),
            ops.segment_max(spelled, self._spelling_counts).T,
            ops.similarities(encoded.vectors, self._families),
        ]
        texts = self._encoder.network.tokenizer.decode_batch(encoded.windows.to_lists())
        lexical = self._tfidf.scores(texts)
        centre, spelling, family = ops.to_host(self._encoder.rescale(ops.xp.stack(cosines)))
        family = family[:, self._heads]
        ranking = np.argsort(-(2 * centre + spelling + family + lexical), kind="stable")
        tokens = self._token_scores(encoded, ranking[:, :shortlist_size])
        return Features(centre, spelling, family, lexical, tokens)

    def _token_scores(self, encoded: Encoded, shortlists: Ints) -> Scores:
        """Score the shortlisted labels token by token. Any other gets the lowest of those scores.

        Comparing every label in this way would be too slow.
        """
        text_tokens = l2_normalize(l2_normalize(encoded.token_vectors) - self._common)
        scores = np.zeros((len(shortlists), len(self._token_counts)))
        with_tokens = np.flatnonzero(encoded.windows.lengths)
        # On a CPU each window goes alone, since a product's last bits depend on its shape.
        step = MAX_BATCHED_PAIRS // shortlists.shape[1] if self._encoder.network.batches else 1
        for first in range(0, len(with_tokens), step):
            windows = with_tokens[first : first + step]
            matched = self._match_tokens(encoded, text_tokens, windows, shortlists[windows])
            scores[windows] = matched.min(axis=1, keepdims=True)
            scores[windows[:, None], shortlists[windows]] = matched
        return scores

    def _match_tokens(
        self, encoded: Encoded, text_tokens: DeviceArray, windows: Ints, shortlists: Ints
    ) -> Floats:
        """Return the late-interaction (MaxSim) score of each window and shortlisted label."""
        ops = self._ops
        lengths = encoded.windows.lengths[windows]
        text_rows = padded_ranges(encoded.windows.starts[windows], lengths)
        labels = shortlists.ravel()
        label_rows = padded_ranges(self._token_starts[labels], self._token_counts[labels])
        label_tokens = self._label_tokens[ops.to_device(label_rows.reshape(len(windows), -1))]

        # The shape is (windows, shortlisted labels × their tokens, the window's tokens).
        cosines = ops.float32(label_tokens) @ text_tokens[ops.to_device(text_rows)].mT
        by_label = cosines.reshape(*shortlists.shape, label_rows.shape[1], text_rows.shape[1])
        closest = ops.to_host(ops.xp.amax(by_label, axis=2))

        is_token = np.arange(text_rows.shape[1]) < lengths[:, None]
        weights = self._idf[encoded.windows.ids[text_rows]] * is_token
        weights /= weights.sum(axis=1, keepdims=True)
        matched: Floats = np.einsum("wlt,wt->wl", closest, weights) / INT8_SCALE
        return matched
