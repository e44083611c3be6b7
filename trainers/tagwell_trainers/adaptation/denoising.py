"""Takes the noise out of zero-shot similarities, by the company that each record keeps.

The steps compare the similarities of like records, and none evens out how many records each label
has. So a label may be rare or absent, and a record may have none.
"""

import math
from collections.abc import Sequence

import numpy as np
from more_itertools import sliced
from scipy import sparse
from scipy.special import softmax
from sklearn.preprocessing import normalize

from tagwell_models.arrays import Floats, l2_normalize
from tagwell_models.classifiers.zero_shot.adaptation import NEIGHBOURS, Adaptation, nearest
from tagwell_models.classifiers.zero_shot.example_head import rounded
from tagwell_models.classifiers.zero_shot.lexical import Vocabulary
from tagwell_models.stemming import stems

MIN_RECORDS_PER_LABEL = 12
"""With fewer, a record's neighbours are mostly of other labels, and their scores mislead it."""
PROPAGATION_WEIGHT = 0.75
PROPAGATION_STEPS = 20
SHARPNESS = 40
"""The inverse temperature at which records are assigned to labels while fitting."""
BIAS_WEIGHT = 0.5
HUB_WEIGHT = 0.6
HUB_RECORDS = 10
MAX_HUB_DEFICIT = 0.08
"""A label whose best records are further below the usual than this may simply have none."""
HUB_LABEL_COUNTS = (10, 50)
"""The numbers of labels at which the hub correction starts, and is at its fullest."""
HUB_SHARES_IN_USE = (0.55, 0.85)
"""The same for the share of the labels that have records."""
CLUSTER_STEPS = 5
DISTANCE_WEIGHT = 0.6
PRIOR_WEIGHT = 0.15
EMPTY_CLUSTER_SIZE = 2
"""Records at the origin that each cluster starts with, so that a tiny one attracts nothing."""
CLUSTER_WEIGHT = 0.6
OWN_CLUSTER_BONUS = 0.01
TYPICAL_LOGIT = 5
"""The lead of a typical record's best label over its median one, less the log of their number."""
MAX_INVERSE_TEMPERATURE = 90
BASELINE_SHARE = 0.25
""""None" lies this far along the way from a record's median label to its best."""
MIN_BASELINE = 0.04
STRANGER_QUANTILE = 0.02
STRANGER_QUANTILE_BY_MEAN = 0.05
STRANGER_SHARE = 0.75
NO_STRANGERS = (-3, -2)
ROWS_AT_ONCE = 500
MIN_LONG_TEXT_CHARACTERS = 300


def are_long(texts: Sequence[str]) -> bool:
    return sum(map(len, texts)) >= MIN_LONG_TEXT_CHARACTERS * len(texts)


def has_enough_neighbours(similarities: Floats) -> bool:
    """Return whether the median record's likeliest label has enough records to adapt to."""
    best = similarities.argmax(axis=1)
    return bool(np.median(np.bincount(best)[best]) >= MIN_RECORDS_PER_LABEL)


def fit_adaptation(
    texts: Sequence[str],
    embeddings: Floats,
    similarities: Floats,
    *,
    multi_label: bool,
    multilingual: bool = False,
) -> Adaptation:
    """Fit the adaptation of one view."""
    mean = embeddings.mean(axis=0)
    centred = embeddings - mean
    propagated = _propagate(_neighbour_graph(texts, l2_normalize(centred)), similarities)
    bias = BIAS_WEIGHT * _label_bias(similarities, propagated)
    if not multi_label:
        bias += HUB_WEIGHT * _hubness(similarities, propagated)
    denoised = propagated - bias
    # A cluster has one label, and a page may have several.
    if not multi_label:
        by_cluster = _cluster_means(centred, denoised, similarities - bias)
        denoised += CLUSTER_WEIGHT * (by_cluster - denoised)
    memory = rounded(centred)
    needs_agreement = not multi_label and not are_long(texts)
    return Adaptation(
        mean=mean,
        memory=memory.astype(np.int8),
        similarities=denoised.astype(np.float16),
        bias=bias.astype(np.float32),
        scale=_scale(denoised),
        closeness=_closeness(memory, by_mean=needs_agreement and not multilingual),
        needs_agreement=np.array([needs_agreement]),
    )


def _neighbour_graph(texts: Sequence[str], vectors: Floats) -> sparse.csr_array:
    """Link each record with its nearest, by meaning and by words. Each row adds up to 1."""
    documents = list(map(stems, texts))
    tfidf = Vocabulary.of(documents).vectors(documents)
    by_term = tfidf.T.tocsr()
    neighbours = []
    for rows in map(np.array, sliced(range(len(texts)), ROWS_AT_ONCE)):
        cosines = vectors[rows] @ vectors.T + (tfidf[rows] @ by_term).toarray()
        cosines[np.arange(len(rows)), rows] = -np.inf
        neighbours.append(np.argpartition(-cosines, NEIGHBOURS, axis=1)[:, :NEIGHBOURS].ravel())
    columns = np.concatenate(neighbours)
    starts = NEIGHBOURS * np.arange(len(texts) + 1)
    links = sparse.csr_array(
        (np.ones(len(columns), np.float32), columns, starts), (len(texts),) * 2
    )
    return normalize(links + links.T, "l1")


def _propagate(graph: sparse.csr_array, similarities: Floats) -> Floats:
    propagated = similarities
    for _ in range(PROPAGATION_STEPS):
        propagated = similarities + PROPAGATION_WEIGHT * (graph @ propagated - similarities)
    return propagated


def _label_bias(similarities: Floats, propagated: Floats) -> Floats:
    """Return how much more than other labels each one resembles the records that are not its own.

    A label that has nearly all records has too few others to tell by, and gets no bias.
    """
    is_other = 1 - softmax(SHARPNESS * propagated, axis=1)
    levels = (is_other * similarities).sum(axis=0) / (is_other.sum(axis=0) + 1e-6)
    trust = is_other.mean(axis=0) ** 2 + 1e-6
    bias: Floats = trust * (levels - np.average(levels, weights=trust))
    return bias


def _hubness(similarities: Floats, propagated: Floats) -> Floats:
    """Return how much more than other labels each one resembles its most similar records.

    A name that is worded like the records wins those of its near neighbours too, which few labels
    seldom have. A label without records looks like one that is badly worded, so this also fades
    out if many labels have none.
    """
    n_labels = similarities.shape[1]
    peaks = np.sort(similarities, axis=0)[-HUB_RECORDS:].mean(axis=0)
    best = propagated.argmax(axis=1)
    excess = np.maximum(peaks - peaks[best].mean(), -MAX_HUB_DEFICIT)
    trust = np.interp(len(set(best)) / n_labels, HUB_SHARES_IN_USE, [0, 1])
    hubness: Floats = trust * np.interp(n_labels, HUB_LABEL_COUNTS, [0, 1]) * excess
    return hubness


def _cluster_means(centred: Floats, denoised: Floats, similarities: Floats) -> Floats:
    """Grow a cluster from each label, and give each record its cluster's mean similarities.

    A rare label's cluster may take over records of a common one. Their mean still favours the
    common label, so no harm is done.
    """
    points = centred / np.sqrt((centred**2).sum(axis=1).mean() + 1e-12)
    squares = (points**2).sum(axis=1, keepdims=True)
    shares = softmax(SHARPNESS * denoised, axis=1)
    for _ in range(CLUSTER_STEPS):
        # Each record is left out of the centres that it is compared with.
        totals = shares.T @ points
        products = points @ totals.T
        sizes = shares.sum(axis=0) - shares + EMPTY_CLUSTER_SIZE
        norms = (totals**2).sum(axis=1) - 2 * shares * products + shares**2 * squares
        closeness = (products - shares * squares) / sizes - 0.5 * norms / sizes**2
        logits = SHARPNESS * (denoised + DISTANCE_WEIGHT * closeness) + PRIOR_WEIGHT * np.log(sizes)
        shares = softmax(logits, axis=1)
    means = shares.T @ similarities / (shares.sum(axis=0)[:, None] + 1e-6)
    by_cluster: Floats = shares @ means + OWN_CLUSTER_BONUS * shares
    return by_cluster


def _scale(denoised: Floats) -> Floats:
    """Return the baseline and the inverse temperature that suit the spread of these records."""
    median = np.median(denoised, axis=1).mean()
    spread = max(1e-6, denoised.max(axis=1).mean() - median)
    inverse_temperature = (TYPICAL_LOGIT + math.log(denoised.shape[1])) / spread
    baseline = max(MIN_BASELINE, median + BASELINE_SHARE * spread)
    return np.array([baseline, min(MAX_INVERSE_TEMPERATURE, inverse_temperature)], np.float32)


def _closeness(memory: Floats, *, by_mean: bool) -> Floats:
    """Return the cosines to its neighbours at which a text is strange, and familiar.

    Records that are a few messages in many wordings say little of a new message, and only the mean
    cosine shows that. It would also count a record's translations, which are no such fault.
    """
    sample = memory[:: len(memory) // ROWS_AT_ONCE + 1]
    # The nearest is the record itself.
    cosines, _ = nearest(sample, memory, NEIGHBOURS + 1)
    others = np.sort(cosines, axis=1)[:, :-1]
    ramp = np.array([STRANGER_SHARE, 1])
    last = ramp * np.quantile(others[:, 0], STRANGER_QUANTILE)
    mean = ramp * np.quantile(others.mean(axis=1), STRANGER_QUANTILE_BY_MEAN)
    return np.array([last, mean if by_mean else NO_STRANGERS], np.float32)
