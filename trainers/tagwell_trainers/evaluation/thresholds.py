"""Chooses the confidence thresholds at which answers meet the user's precision target."""

from collections.abc import Callable, Sequence

import numpy as np

from tagwell_models.arrays import Floats
from tagwell_models.classifiers.trained.rare_label_fallback import RareLabelFallback
from tagwell_models.results import Prediction
from tagwell_models.taxonomy.tree import Taxonomy
from tagwell_trainers.data.examples import Example
from tagwell_trainers.evaluation.metrics import judge, wilson_interval

NEVER = 1.0
"""The threshold that only a known value reaches."""
MIN_THRESHOLD = 0.5
"""Even if the easy rows would make up for it, an answer that is likelier wrong is not given."""
MIN_THRESHOLD_MULTI_LABEL = 0.4
"""With multiple labels a missed one is an error too, and F1 peaks at a threshold of half itself."""
STANDARD_ERRORS = 1
"""The safety margin. A threshold that just meets the target here would miss it half the time."""
PARENT_THRESHOLD_STEP = 0.01
NO_PARENTS = 2
"""A threshold that no probability reaches, not even a sum that rounds above 1."""


def lowest_threshold(answers: Sequence[tuple[float, bool]], target: float, floor: float) -> float:
    """Return the lowest threshold at which answers, as (confidence, correct), meet the target.

    Where too few answers show either that they do or that they don't, a confidence is believed.
    """
    ranked = sorted((answer for answer in answers if answer[0] >= floor), reverse=True)
    confidence = np.array([answer[0] for answer in ranked])
    counts = np.arange(1, len(ranked) + 1)
    met = _wilson_lower_bound(np.cumsum([answer[1] for answer in ranked]), counts) >= target
    # A threshold can't separate two answers with the same confidence.
    met[:-1] &= confidence[:-1] > confidence[1:]
    if met[-1:].any():
        # No answer was too doubtful, so nothing speaks against one that is as sure as the target.
        return min(float(confidence[-1]), target)
    proven = float(confidence[met][-1]) if met.any() else NEVER
    as_sure_as_target = [correct for value, correct in ranked if value >= target]
    _, at_best = wilson_interval(sum(as_sure_as_target), len(as_sure_as_target), STANDARD_ERRORS)
    return min(proven, target) if at_best >= target else proven


def allow_for_unmeasured(threshold: float, target: float, unmeasured_share: float) -> float:
    """Move a threshold towards the target, by the share of texts that no row could speak for."""
    return threshold + unmeasured_share * max(0, target - threshold)


def choose_thresholds(
    make_decider: Callable[..., RareLabelFallback],
    probabilities: Floats,
    examples: Sequence[Example],
    taxonomy: Taxonomy,
    target: float,
    multi_label: bool,
) -> dict[str, float]:
    """Return the `accept` and `parent` thresholds.

    Accepted labels meet the target by themselves, and so do all the answers together.
    `make_decider(accept=, parent=)` must decide as the server will.
    """

    def judged(predictions: Sequence[Prediction], rows: Sequence[int]) -> list[tuple[float, bool]]:
        pairs = zip(predictions, rows, strict=True)
        return [
            judgement
            for prediction, i in pairs
            for judgement in judge(prediction, examples[i], taxonomy)
        ]

    def decide(rows: Sequence[int], *, accept: float, parent: float) -> list[Prediction]:
        return list(
            map(make_decider(accept=accept, parent=parent).decide, probabilities[list(rows)])
        )

    floor = min(target, MIN_THRESHOLD_MULTI_LABEL if multi_label else MIN_THRESHOLD)
    all_rows = range(len(examples))
    accept = lowest_threshold(
        judged(decide(all_rows, accept=floor, parent=NO_PARENTS), all_rows), target, floor
    )
    if multi_label or not any(label.parent for label in taxonomy):
        return {"accept": accept, "parent": NEVER}

    accepted = decide(all_rows, accept=accept, parent=NO_PARENTS)
    accepted_correct = [is_correct for _, is_correct in judged(accepted, all_rows)]
    unanswered = [i for i in all_rows if not accepted[i].tag.labels]
    # A lower threshold can stop at a nearer ancestor, so each is tried as it would be served.
    for parent in np.arange(floor, NEVER, PARENT_THRESHOLD_STEP).round(4).tolist():
        predictions = decide(unanswered, accept=accept, parent=parent)
        correct = accepted_correct + [
            is_correct for _, is_correct in judged(predictions, unanswered)
        ]
        if correct and _wilson_lower_bound(np.sum(correct), len(correct)) >= target:
            return {"accept": accept, "parent": parent}
        unanswered = [
            i
            for i, prediction in zip(unanswered, predictions, strict=True)
            if prediction.tag.labels
        ]
    return {"accept": accept, "parent": max(accept, target)}


def _wilson_lower_bound(n_correct: np.ndarray, count: np.ndarray | int) -> np.ndarray:
    """Return the lower end of the Wilson interval for the share that is correct."""
    return wilson_interval(n_correct, count, STANDARD_ERRORS)[0]
