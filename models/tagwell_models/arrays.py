"""Array types, and the few operations that NumPy and PyTorch spell differently.

Code that takes an `ArrayOps` is written once, and runs wherever a backend keeps its outputs.
"""

from typing import TYPE_CHECKING, Any, Protocol, TypeAlias, overload

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from torch import Tensor

Floats = NDArray[np.float32]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]
DeviceArray: TypeAlias = Any
"""A NumPy array or a PyTorch tensor, as the backend keeps them."""


class ArrayOps(Protocol):
    xp: Any
    """The `numpy` or the `torch` module."""

    def to_device(self, array: NDArray[Any]) -> DeviceArray: ...

    def to_host(self, array: DeviceArray) -> Floats: ...

    def float32(self, array: DeviceArray) -> DeviceArray: ...

    def similarities(self, left: DeviceArray, right: DeviceArray) -> DeviceArray:
        """Return the dot product of each row of `left` with each row of `right`."""

    def segment_mean(self, rows: DeviceArray, lengths: Ints) -> DeviceArray:
        """Average each run of consecutive rows. No length may be zero."""

    def segment_max(self, rows: DeviceArray, lengths: Ints) -> DeviceArray:
        """Take the maximum of each run of consecutive rows. No length may be zero."""


class NumpyOps:
    """No row of a result depends on the other rows, not even in its last bits."""

    xp: Any = np

    def to_device(self, array: NDArray[Any]) -> NDArray[Any]:
        return array

    def to_host(self, array: NDArray[Any]) -> Floats:
        return self.float32(array)

    def float32(self, array: NDArray[Any]) -> Floats:
        return array.astype(np.float32, copy=False)

    def similarities(self, left: Floats, right: Floats) -> Floats:
        # BLAS rounds by the shape of a product, and its threads spin after a small one.
        products: Floats = np.einsum("ik,jk->ij", left, right)
        return products

    def segment_mean(self, rows: Floats, lengths: Ints) -> Floats:
        # On wide rows this is several times faster than `np.add.reduceat`.
        return np.stack([part.mean(axis=0) for part in split(rows, lengths)])

    def segment_max(self, rows: Floats, lengths: Ints) -> Floats:
        return np.maximum.reduceat(rows, starts_of(lengths))


@overload
def l2_normalize(vectors: NDArray[Any]) -> Floats: ...
@overload
def l2_normalize(vectors: "Tensor") -> "Tensor": ...
def l2_normalize(vectors: DeviceArray) -> DeviceArray:
    """Scale each vector to length 1."""
    squares = (vectors * vectors).sum(axis=-1, keepdims=True)
    return vectors / (squares**0.5).clip(min=1e-12)


def starts_of(lengths: Ints) -> Ints:
    """Return where each run starts, if runs of these lengths are laid end to end."""
    return np.cumsum(lengths) - lengths


def ranges(starts: Ints, lengths: Ints) -> Ints:
    """Concatenate `range(start, start + length)` for each start and length."""
    indexes: Ints = np.arange(lengths.sum()) + np.repeat(starts - starts_of(lengths), lengths)
    return indexes


def padded_ranges(starts: Ints, lengths: Ints) -> Ints:
    """Return a row for each range, in which a short range repeats its last index."""
    steps = np.arange(max(1, lengths.max()))
    indexes: Ints = starts[:, None] + np.minimum(steps, lengths[:, None] - 1)
    return indexes


def split(rows: NDArray[Any], lengths: Ints) -> list[NDArray[Any]]:
    """Cut an array into views of these lengths."""
    ends = np.cumsum(lengths).tolist()
    return [rows[end - length : end] for end, length in zip(ends, lengths.tolist(), strict=True)]
