"""Lowers the threshold of a model whose examples were chosen for being hard.

Suggested rows and corrections are harder than the task's records, so no low threshold meets the
target on them. They still show whether the confidences are true. If so, the confidences on typical
texts give the precision there, with no labels.
"""

from collections.abc import Sequence

import numpy as np
from scipy.stats import mannwhitneyu

from tagwell_trainers.evaluation.gate import SIGNIFICANCE_LEVEL
from tagwell_trainers.evaluation.thresholds import MIN_THRESHOLD, NEVER

MIN_ROWS = 10
STEP = 0.01


def threshold_for_typical_texts(
    typical: Sequence[float], held_out: Sequence[tuple[float, bool]], target: float
) -> float:
    """Return the lowest threshold that meets the target on typical texts, or else `NEVER`.

    `typical` has their best labels' confidences, and `held_out` says too whether each was right.
    It is `NEVER` unless the held-out rows are clearly the harder ones.
    """
    if min(len(typical), len(held_out)) < MIN_ROWS:
        return NEVER
    easy = np.array(typical)
    hard, is_right = np.array(held_out).T
    if mannwhitneyu(easy, hard, alternative="greater").pvalue > SIGNIFICANCE_LEVEL:
        return NEVER
    for threshold in np.arange(MIN_THRESHOLD, target, STEP).round(4).tolist():
        answered = easy[easy >= threshold]
        errors = (hard - is_right)[hard >= threshold]
        if min(len(answered), len(errors)) < MIN_ROWS:
            break
        standard_error = answered.std() / np.sqrt(len(answered))
        if answered.mean() - standard_error - max(0, errors.mean()) >= target:
            return float(threshold)
    return NEVER
