"""The confidence from which answers meet the user's precision target."""

from collections.abc import Callable, Sequence

import numpy as np

from tagwell_models.arrays import Floats
from tagwell_models.classifiers.trained.rare_label_fallback import RareLabelFallback
from tagwell_models.results import Prediction
from tagwell_models.taxonomy.tree import Taxonomy
from tagwell_trainers.data.examples import Example
from tagwell_trainers.evaluation.metrics import judge

NEVER = 1.0
"""Only a known value is this sure."""
LOWEST = 0.5
"""Even if the easy rows would make up for it, an answer that is likelier wrong is not given."""
LOWEST_OF_SEVERAL = 0.25
"""For multiple labels, where a missed label is an error too."""
CAUTION = 0.5
"""In standard errors: a threshold that just meets the target here would miss it half the time."""
STEP = 0.01


def lowest_threshold(answers: Sequence[tuple[float, bool]], target: float, floor: float) -> float:
    """Of answers as (confidence, right), keep as many of the surest as meet the target."""
    ranked = sorted((answer for answer in answers if answer[0] >= floor), reverse=True)
    confidence = np.array([answer[0] for answer in ranked])
    counts = np.arange(1, len(ranked) + 1)
    met = _at_least(np.cumsum([answer[1] for answer in ranked]), counts) >= target
    # A threshold can't part two answers with the same confidence.
    met[:-1] &= confidence[:-1] > confidence[1:]
    if met[-1:].any():
        # No answer was too doubtful, so nothing speaks against one that is as sure as the target.
        return min(float(confidence[-1]), target)
    return float(confidence[met][-1]) if met.any() else NEVER


def choose_thresholds(
    answers: Callable[..., RareLabelFallback],
    probabilities: Floats,
    examples: Sequence[Example],
    taxonomy: Taxonomy,
    target: float,
    multi_label: bool,
) -> dict[str, float]:
    """`answers(accept=, parent=)` decides as the server will.

    Accepted labels meet the target by themselves, and so do all the answers together.
    """

    def judged(predictions: Sequence[Prediction], rows: Sequence[int]) -> list[tuple[float, bool]]:
        pairs = zip(predictions, rows, strict=True)
        return [x for found, i in pairs for x in judge(found, examples[i], taxonomy)]

    def decide(accept: float, parent: float, rows: Sequence[int]) -> list[Prediction]:
        return list(map(answers(accept=accept, parent=parent).decide, probabilities[list(rows)]))

    floor = min(target, LOWEST_OF_SEVERAL if multi_label else LOWEST)
    every = range(len(examples))
    accept = lowest_threshold(judged(decide(floor, 2, every), every), target, floor)
    if multi_label or not any(label.parent for label in taxonomy):
        return {"accept": accept, "parent": NEVER}

    accepted = decide(accept, 2, every)
    sure = [right for _, right in judged(accepted, every)]
    rest = [i for i in every if not accepted[i].tag.labels]
    # A lower threshold can stop at a nearer ancestor, so each is tried as it would be served.
    for parent in np.arange(floor, NEVER, STEP).round(4).tolist():
        predictions = decide(accept, parent, rest)
        rights = sure + [right for _, right in judged(predictions, rest)]
        if rights and _at_least(np.sum(rights), len(rights)) >= target:
            return {"accept": accept, "parent": parent}
        rest = [i for i, found in zip(rest, predictions, strict=True) if found.tag.labels]
    return {"accept": accept, "parent": NEVER}


def _at_least(right: np.ndarray, count: np.ndarray | int) -> np.ndarray:
    """The lower end of Wilson's interval for the share that is right."""
    spread = CAUTION * np.sqrt(right * (count - right) / count + CAUTION**2 / 4)
    return np.asarray((right + CAUTION**2 / 2 - spread) / (count + CAUTION**2))
