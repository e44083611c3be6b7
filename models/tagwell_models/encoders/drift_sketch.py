"""An embedding in a few bytes: enough to tell that a stream's subjects have moved."""

from functools import cache

import numpy as np

from tagwell_models.arrays import Floats
from tagwell_models.results import SKETCH_SPACE, Prediction

DIMENSIONS = 128
SCALE = 32
"""A coordinate is about standard normal, so a byte holds four deviations."""


def with_sketch(found: Prediction, vector: Floats, encoder: str) -> Prediction:
    """Of a unit vector. `encoder` is a digest of what made it."""
    projected = SCALE * (_projection(len(vector)) @ vector)
    sketch = np.clip(projected.round(), -127, 127).astype(np.int8).tobytes()
    return Prediction(found.tag, found.candidates, bytes.fromhex(encoder)[:SKETCH_SPACE] + sketch)


@cache
def _projection(size: int) -> np.ndarray:
    # Unlike the newer generators, RandomState gives the same numbers in every release of NumPy.
    return np.random.RandomState(0).standard_normal((DIMENSIONS, size))
