"""Fits the head that tags one accepted topic, on its documents against the rest of the sample."""

import msgspec
import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.model_selection import StratifiedKFold, cross_val_predict

from tagwell_core.errors import TagwellError
from tagwell_models.arrays import Floats, l2_normalize
from tagwell_models.classifiers.added_labels.heads import HeadEncoder, HeadScorer, LabelHead

N_FOLDS = 4
REGULARIZATION_C = 30
CALIBRATION_C = 100
HARD_NEGATIVES = 1500
EASY_NEGATIVES_ONE_IN = 10
"""The other documents nearest to the topic are all used, and one in this many of the rest."""
MAX_THRESHOLD = 0.5
TARGET_RECALL = 0.93
MAX_FALSE_POSITIVE_RATE = 0.01
MAX_FALSE_POSITIVES_PER_DOCUMENT = 0.3
"""The threshold is lowered towards the target recall until held-out mistakes reach one of these."""
MIN_F1 = 0.5
MAX_SHARE_OF_OTHERS = 0.02
OUTER_QUANTILE = 0.02
OUTER_MARGIN = 0.8
"""A text must be this share as similar to the centroid as the topic's outermost documents are."""


class UnsoundTopic(TagwellError):
    """A topic can't be learnt. The message says why."""


class FittedHead(msgspec.Struct, frozen=True):
    head: LabelHead
    recall: float
    """The share of the topic's documents that get it."""
    false_positive_rate: float
    """The share of the sample's other documents that get it."""
    f1: float
    """On documents that were held out."""


def fit_head(
    label: str, embeddings: Floats, in_topic: NDArray[np.bool_], encoder: HeadEncoder
) -> FittedHead:
    """Fit and calibrate a topic's head. Raises `UnsoundTopic` if it would not be reliable."""
    if in_topic.sum() < N_FOLDS:
        raise UnsoundTopic(f"it has fewer than {N_FOLDS} different texts")
    centroid = l2_normalize(embeddings[in_topic].mean(axis=0))
    similarities = embeddings @ centroid
    nearest_first = np.argsort(-similarities, kind="stable")
    others = nearest_first[~in_topic[nearest_first]]
    negatives = [others[:HARD_NEGATIVES], others[HARD_NEGATIVES::EASY_NEGATIVES_ONE_IN]]
    rows = np.concatenate([np.flatnonzero(in_topic), *negatives])
    features = embeddings[rows]
    targets = in_topic[rows]

    model = LogisticRegression(C=REGULARIZATION_C, class_weight="balanced", max_iter=300)
    folds = StratifiedKFold(N_FOLDS, shuffle=True, random_state=0)
    logits = cross_val_predict(model, features, targets, cv=folds, method="decision_function")
    calibration = LogisticRegression(C=CALIBRATION_C).fit(logits[:, None], targets)
    held_out = calibration.predict_proba(logits[:, None])[:, 1]
    threshold = _threshold(held_out, targets, len(others))
    f1 = float(f1_score(targets, held_out >= threshold))
    if f1 < MIN_F1:
        raise UnsoundTopic(f"its texts have too little in common (held-out F1 {f1:.2f})")

    model.fit(features, targets)
    slope = calibration.coef_[0, 0]
    weights = slope * model.coef_[0]
    bias = slope * model.intercept_[0] + calibration.intercept_[0]
    own = calibration.predict_proba(model.decision_function(embeddings[in_topic])[:, None])[:, 1]
    head = LabelHead(
        label=label,
        encoder=encoder,
        weights=_rounded(weights),
        bias=float(bias),
        # The margin allows for the rounding of stored embeddings.
        threshold=min(threshold, 0.95 * _recall_threshold(own)),
        centroid=_rounded(centroid),
        min_similarity=OUTER_MARGIN * float(np.quantile(similarities[in_topic], OUTER_QUANTILE)),
    )
    tagged = HeadScorer([head]).probabilities(embeddings)[:, 0] >= head.threshold
    false_positive_rate = float(tagged[~in_topic].mean())
    if false_positive_rate > MAX_SHARE_OF_OTHERS:
        raise UnsoundTopic(f"{false_positive_rate:.0%} of the other texts would get it too")
    return FittedHead(head, float(tagged[in_topic].mean()), false_positive_rate, f1)


def _threshold(probabilities: Floats, targets: NDArray[np.bool_], n_others: int) -> float:
    """Return the threshold that reaches the target recall, or as near as false positives allow."""
    allowed = min(
        MAX_FALSE_POSITIVE_RATE * n_others, MAX_FALSE_POSITIVES_PER_DOCUMENT * targets.sum()
    )
    lowest = np.nextafter(np.sort(probabilities[~targets])[-int(allowed) - 1], 1)
    return min(MAX_THRESHOLD, max(_recall_threshold(probabilities[targets]), float(lowest)))


def _recall_threshold(probabilities: Floats) -> float:
    return float(np.quantile(probabilities, 1 - TARGET_RECALL, method="lower"))


def _rounded(vector: Floats) -> list[float]:
    return [round(value, 5) for value in vector.tolist()]
