"""An embedding in a few bytes: enough to tell that a stream's subjects have moved."""

from functools import cache

import numpy as np

from models.network import Floats
from models.results import Prediction

DIMENSIONS = 32
SCALE = 32
"""A coordinate is about standard normal, so a byte holds four deviations."""


def with_sketch(found: Prediction, vector: Floats) -> Prediction:
    """Of a unit vector. Only the sketches of one model version can be compared."""
    projected = SCALE * (_projection(len(vector)) @ vector)
    sketch = np.clip(projected.round(), -127, 127).astype(np.int8).tobytes()
    return Prediction(found.tag, found.candidates, sketch)


@cache
def _projection(size: int) -> np.ndarray:
    # Unlike the newer generators, RandomState gives the same numbers in every release of NumPy.
    return np.random.RandomState(0).standard_normal((DIMENSIONS, size))
