"""Chooses the margin from which a cascade's first stage answers without the slow base models."""

import numpy as np

from tagwell_models.arrays import Floats
from tagwell_models.classifiers.trained.cascade import margins

MAX_SCORE_LOSS = 0.002
"""The most accuracy, or micro-F1, that the cascade may be expected to cost."""


def choose_margin(first_stage: Floats, full: Floats, multi_label: bool) -> float:
    """Return the lowest margin that costs at most `MAX_SCORE_LOSS`, given both probabilities.

    The cost is reckoned by the full ensemble's probabilities, which are less noisy than the labels.
    """
    if multi_label:
        disagrees = (first_stage > 0.5) != (full > 0.5)
        losses = (abs(2 * full - 1) * disagrees).sum(axis=1) / (2 * full.sum())
    else:
        chosen = full[np.arange(len(full)), first_stage.argmax(axis=1)]
        losses = (full.max(axis=1) - chosen) / len(full)
    first_margins = margins(first_stage, multi_label)
    surest_first = np.argsort(-first_margins, kind="stable")
    affordable = np.cumsum(losses[surest_first]) <= MAX_SCORE_LOSS
    return float(first_margins[surest_first][affordable].min(initial=1))
