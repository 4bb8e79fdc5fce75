"""The compiled loops, shared by all kernels: nothing is compiled for a particular one.

A sweep walks the matrix in panels, each a row of tiles that stays in the cache. For each it computes one
number a pair of points (a metric), maps it through a function of one variable (a shape), and stores the
panel or multiplies it into vectors.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from .compiling import allocating, compiled, inlined
from .look_up import TERMS, Array, look_up
from .tiles import (
    HEIGHT,
    ROW_BYTES,
    across,
    add_column_sums,
    add_row_sums,
    at_least,
    down,
    fma,
    get,
    horner,
    power_of_two,
    put,
    rint,
    sqrt,
    width_of,
    zeros,
)

SQUARED_DISTANCE, DOT, DISTANCE, DIFFERENCE, ARC = range(5)  # metrics; the last two have a sign
EXPONENTIAL, POWER, TABLE = range(3)  # shapes: b exp(a u), (a u + b)^c, table(min(a |u|, b))
NO_AXIS = -1
LINE = 64  # bytes of a cache line

_LOG2, _LOG2_REST = math.log(2), 2.3190468138462996e-17
_TAYLOR = tuple(1 / math.factorial(n) for n in range(13))


class Recipe(NamedTuple):
    """A kernel as data: a metric, a shape, and their constants. By default the shape changes nothing.

    With an `axis`, the values are multiplied by x - z along it, as for a gradient.
    """

    metric: int
    shape: int = POWER
    a: float = 1.0
    b: float = 0.0
    c: int = 1
    period: tuple[float, float] = (0.0, 0.0)
    octaves: Any = np.zeros(0, np.int64)
    rows: Array = np.zeros((0, TERMS))
    axis: int = NO_AXIS


@inlined
def _arc(x: Any, z: Any, period: tuple[float, float]) -> Any:
    """x - z reduced to [-period/2, period/2], with no digit lost to whole turns."""
    difference = x - z
    part = difference - x
    lost = (x - (difference - part)) - (z + part)
    turns = rint(difference * (1 / period[0]))
    return fma(turns, -period[0], difference) + (lost - turns * period[1])


@allocating
def arcs(x: Array, period: tuple[float, float]) -> Array:
    """Each x reduced to [-period/2, period/2]."""
    return np.array([_arc(point, 0.0, period) for point in x])


@inlined
def _metric(recipe: Recipe, X: Array, i: int, Z: Array) -> Any:
    """The tile for the points X[i : i + HEIGHT] and the columns of Z."""
    if recipe.metric == DIFFERENCE:
        return down(X, i, 0) - across(Z, 0, 0)
    if recipe.metric == ARC:
        return _arc(down(X, i, 0), across(Z, 0, 0), recipe.period)
    u = zeros(X)
    if recipe.metric == DOT:
        for k in range(len(Z)):
            u = u + down(X, i, k) * across(Z, k, 0)
        return u
    for k in range(len(Z)):
        h = down(X, i, k) - across(Z, k, 0)
        u = u + h * h
    return sqrt(u) if recipe.metric == DISTANCE else u


@inlined
def _exponential(u: Any, a: float, b: float, single: bool) -> Any:
    """b exp(a u) for a u <= 0, as 2^k times a Taylor polynomial."""
    # In float32, underflow would be common, and subnormal numbers are slow.
    z = at_least(u * a, -70.0 if single else -1023 * _LOG2)
    k = rint(z * (1 / _LOG2))
    t = fma(k, -_LOG2, z)
    value = horner(t, _TAYLOR[:7]) if single else horner(t - k * _LOG2_REST, _TAYLOR)
    return value * b * power_of_two(k)


@inlined
def _power(base: Any, one: Any, n: int) -> Any:
    value = one
    while n:
        if n & 1:
            value = value * base
        base, n = base * base, n >> 1
    return value


@compiled
def _fill(recipe: Recipe, X: Array, i: int, Z: Array, panel: Array) -> None:
    """The panel for the points X[i : i + HEIGHT] and the packed Z; for a table, only its arguments."""
    for block in range(len(Z)):
        u = _metric(recipe, X, i, Z[block])
        if recipe.shape == EXPONENTIAL:
            u = _exponential(u, recipe.a, recipe.b, width_of(X) == ROW_BYTES // 4)
        elif recipe.shape == POWER:
            u = _power(u * recipe.a + recipe.b, zeros(X) + 1.0, recipe.c)
        put(panel, block * width_of(Z), u)


@compiled
def slope(axis: int, X: Array, i: int, Z: Array, panel: Array) -> None:
    for block in range(len(Z) if axis != NO_AXIS else 0):
        j = block * width_of(Z)
        put(panel, j, get(panel, j) * (down(X, i, axis) - across(Z[block], axis, 0)))


@compiled
def deliver(panel: Array, i: int, j: int, vt: Array | None, out: Array, lower: bool) -> None:
    """Store the panel at (i, j) in `out`; or with a padded `vt`, add the panel's part of (G v)' to it.

    If `lower`, the tiles left of the square blocks on the diagonal stand for their mirror images too.
    """
    if vt is None:
        for row in range(min(HEIGHT, len(out) - i)):
            source, target = panel[row], out[i + row, j : j + panel.shape[1]]
            for column in range(len(target)):
                target[column] = source[column]
    else:
        width, v = width_of(panel), vt.T
        for k in range(len(vt)):
            total, own = zeros(panel), down(v, i if lower else 0, k)
            for column in range(0, panel.shape[1], width):
                tile = get(panel, column)
                total = total + tile * across(vt, k, j + column)
                if lower and j + column + width <= i:
                    add_column_sums(out, k, j + column, tile * own)
            add_row_sums(out, k, i, total)


@compiled
def sweep(
    recipe: Recipe, X: Array, Z: Array, buffer: Array, strip: tuple[int, int], at: tuple[int, int],
    lower: bool, vt: Array | None, out: Array,
) -> tuple[int, int, int]:  # fmt: skip
    """Deliver the panels of a strip of rows, column by column from the corner `at`. X is padded, Z packed.

    Returns the corner and the width of the first panel that a table cannot give yet, or the width 0.
    """
    (start, stop), (i, j), width, most = strip, at, width_of(Z), len(buffer) // HEIGHT
    while j < len(Z) * width:
        while i < stop:
            blocks = min(i // width + 1, len(Z)) if lower else len(Z)
            count = min(most, blocks * width - j)
            if count > 0:
                flat, along = buffer[: HEIGHT * count], Z[j // width : (j + count) // width]
                panel = flat.reshape(HEIGHT, count)
                _fill(recipe, X, i, along, panel)
                if recipe.shape == TABLE:  # never in float32; the view is for the compiler
                    arguments = flat.view(np.float64)
                    if not look_up(arguments, recipe.a, recipe.b, recipe.octaves, recipe.rows):
                        return i, j, count
                slope(recipe.axis, X, i, along, panel)
                deliver(panel, i, j, vt, out, lower)
            i += HEIGHT
        i, j = start, j + most
    return i, j, 0


@allocating
def aligned(count: int, like: Array) -> Array:
    """An empty array that starts a cache line, so that no row of a tile straddles two."""
    room = np.empty(count + LINE // like.itemsize, like.dtype)
    skip = -np.intp(room.ctypes.data) % LINE // like.itemsize
    return room[skip : skip + count]


@allocating
def packed(Z: Array) -> Array:
    """The points as (block, coordinate, point), in blocks of a tile's width. The last one fills them up."""
    (m, d), width = Z.shape, width_of(Z)
    blocks = -(-m // width)
    out = aligned(blocks * d * width, Z).reshape(blocks, d, width)
    for j in range(blocks * width):
        point, block, place = Z[min(j, m - 1)], j // width, j % width
        for k in range(d):
            out[block, k, place] = point[k]
    return out


@compiled
def mirror(out: Array, start: int, stop: int) -> None:
    """Copy the lower triangle to the upper one, for the rows from `start` to `stop` of the lower."""
    for top in range(start, stop, 32):
        bottom = min(top + 32, stop)
        for j in range(bottom):
            for i in range(max(top, j + 1), bottom):
                out[np.uint64(j), np.uint64(i)] = out[np.uint64(i), np.uint64(j)]
