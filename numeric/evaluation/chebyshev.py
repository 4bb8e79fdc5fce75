"""Interpolation at Chebyshev points, which carries values found in balls over to arrays of floats."""

from functools import cache

import numpy as np
from flint import arb, ctx
from numpy.polynomial import chebyshev

from .region import Array

TOLERANCE = 2.0**-50  # a few roundings
NODES = 25  # of a panel
FEW, MANY = 2 * NODES, 2**16  # points of a panel: few serve as its nodes, and many would take much memory


def nodes(start: arb, stop: arb, count: int) -> list[arb]:
    """The extrema of T_(count - 1) on [start, stop], ascending, as exact numbers."""
    shares = ((arb(k) / (2 * count - 2)).sin_pi() ** 2 for k in range(1, count - 1))
    return [start, *((start + (stop - start) * share).mid() for share in shares), stop]


def panel(points: Array) -> list[arb]:
    """The nodes that stand for these sorted points."""
    return nodes(arb(points[0]), arb(points[-1]), NODES)


@cache
def transform(count: int) -> Array:
    """The matrix from values at the nodes to Chebyshev coefficients."""
    n, k = count - 1, np.arange(count)
    with ctx.workprec(80):
        cosines = np.array([float((arb(j) / n).cos_pi()) for j in range(2 * n)])
    ends = np.where(k % n, 1.0, 0.5)
    return 2 / n * np.outer(ends, ends) * cosines[np.outer(k, n - k) % (2 * n)]


def resolved(values: Array, scale: float) -> bool:
    """Whether each column, given at the nodes, is a polynomial to within rounding of `scale`."""
    with np.errstate(all="ignore"):
        return bool(np.abs(transform(len(values))[-3:] @ values).max() <= TOLERANCE * scale < np.inf)


def weights(points: Array, start: float, stop: float) -> Array:
    """The matrix from values at the NODES nodes of [start, stop] to values at the points."""
    t = ((points - start) - (stop - points)) / (stop - start)
    return chebyshev.chebvander(t, NODES - 1) @ transform(NODES)


def bisect(points: Array, start: int, stop: int) -> list[tuple[int, int]]:
    """The two parts of the sorted, distinct points[start:stop] on either side of their midrange."""
    middle = int(np.searchsorted(points, (points[start] + points[stop - 1]) / 2))
    middle = min(max(middle, start + 1), stop - 1)
    return [(start, middle), (middle, stop)]


def halve(series: Array) -> Array:
    """Each row of Chebyshev coefficients on an interval, as two rows on its halves."""
    return (series @ _halves(series.shape[1])).reshape(-1, series.shape[1])


@cache
def _halves(count: int) -> Array:
    halves = np.zeros((count, 2, count))
    for side, shift in enumerate((-1.0, 1.0)):
        before, current = np.array([shift / 2, 0.5]), np.ones(1)  # T_-1 and T_0 of (t + shift)/2
        for k in range(count):
            halves[k, side, : k + 1] = current
            before, current = current, chebyshev.chebsub(chebyshev.chebmul([shift, 1], current), before)
    return halves.reshape(count, -1)
