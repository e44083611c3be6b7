"""Compares texts with thousands of examples in one matrix product, whatever the batch.

BLAS rounds a product by its shape, so a text's result would depend on the other texts. Unit vectors
whose coordinates are multiples of 2⁻¹¹ have exact dot products in float32, in any order of adding.
"""

import numpy as np

from tagwell_models.arrays import Floats

GRID = 2**11


def snap_to_grid(vectors: Floats) -> Floats:
    """Round unit vectors so that their dot products are exact. They then also fit float16."""
    return (np.round(vectors * GRID) / GRID).astype(np.float32)


def cosines(vectors: Floats, memory: Floats) -> Floats:
    """Return shape `(n_vectors, n_examples)`, for a memory that is on the grid or in float64."""
    if memory.dtype == np.float32:
        return snap_to_grid(vectors) @ memory.T
    return dot_products(vectors, memory)


def dot_products(left: Floats, right: Floats) -> Floats:
    """Multiply any vectors in float64, whose rounding errors are too small to show in float32."""
    return (left.astype(np.float64) @ right.astype(np.float64, copy=False).T).astype(np.float32)
