"""Facts about a long vector, each in one pass with no temporaries. A linear-time fit is little more."""

import math
from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray

Array = NDArray[Any]

summing = njit(cache=True, error_model="numpy", fastmath={"reassoc"}, nogil=True)


@summing
def largest(values: Array) -> float:
    """max |values|, or NaN if there is one. The bits of floats are in the same order, and that vectorises."""
    bits = np.int64(0)
    for i in range(len(values)):
        bits = max(bits, np.float64(abs(values[i])).view(np.int64))
    return np.int64(bits).view(np.float64)


@summing
def rises(x: Array, strictly: bool) -> bool:
    falls, before, after = 0, x[:-1], x[1:]
    for i in range(len(after)):
        falls += (after[i] < before[i]) | (strictly & (after[i] == before[i]))
    return falls == 0


@summing
def moments(y: Array, weights: Array) -> tuple[float, float, float]:
    """The mean, spread and largest size of y, right for any offset and unit."""
    size, total, shift, squares = largest(y), 0.0, 0.0, 0.0
    for i in range(len(y)):
        total += weights[i]
        shift += weights[i] * _difference(y[i], y[0], 1.0)
    mean, unit = y[0] + shift / total, max(size, 1e-300)
    for i in range(len(y)):
        squares += weights[i] * _difference(y[i], mean, 1 / unit) ** 2
    return mean, unit * math.sqrt(squares / total) or size or 1.0, size


@njit(cache=True, error_model="numpy", fastmath=False)
def _difference(a: float, b: float, factor: float) -> float:
    """Kept out of the sums, whose terms the compiler may regroup."""
    return (a - b) * factor
