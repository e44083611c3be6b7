"""Multiplies int8 matrices with ONNX Runtime. NumPy has no fast kernel for them."""

from functools import cache

import numpy as np
import onnx.parser
import onnxruntime
from numpy.typing import NDArray

from tagwell_models.arrays import Floats
from tagwell_models.backends.onnx_session import open_session

GRAPH = """
<ir_version: 8, opset_import: ["": 17]>
products (uint8[M, K] rows, int8[K, N] columns) => (float[M, N] products) <uint8 zero = {128}> {
    sums = MatMulInteger(rows, columns, zero)
    products = Cast<to = 1>(sums)
}
"""


class Int8Matrix:
    def __init__(self, rows: NDArray[np.int8]) -> None:
        # The fast kernels take one unsigned side, so 128 is added.
        self._rows = rows.view(np.uint8) ^ np.uint8(128)

    def products(self, vectors: Floats) -> Floats:
        """Return shape `(n_rows, n_vectors)`, for vectors of whole numbers that fit a byte.

        The sums are of integers, so a vector's result does not depend on the other vectors.
        """
        columns = np.ascontiguousarray(vectors.T, np.int8)
        products: Floats = _session().run(None, {"rows": self._rows, "columns": columns})[0]
        return products


@cache
def _session() -> onnxruntime.InferenceSession:
    return open_session(onnx.parser.parse_model(GRAPH).SerializeToString(), "cpu")
