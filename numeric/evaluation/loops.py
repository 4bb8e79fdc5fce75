"""The compiled loops, shared by all kernels: nothing is compiled for a particular one.

A sweep walks the matrix in tiles that stay in the cache. For each it computes one number a pair of
points (a metric), maps it through a function of one variable (a shape), and stores the tile or
multiplies it into a vector. Jitted functions that call each other live in this one file, because
numba's cache does not notice a change in another.
"""

import math
from functools import partial
from typing import Any, NamedTuple, cast

import numpy as np
from llvmlite import ir
from numba import extending, njit, types
from numpy.typing import NDArray

Array = NDArray[np.floating]

SQUARED_DISTANCE, DOT, DISTANCE, ARC = range(4)  # metrics
EXPONENTIAL, POWER, TABLE = range(3)  # shapes: b exp(a u), (a u + b)^c, table(min(a u, b))

HEIGHT, WIDTH = 16, 256  # of a tile
SPLIT_BITS = 5
SPLIT = 1 << SPLIT_BITS  # rows of a table for each octave
TERMS = LANES = 8  # coefficients in a row, and rows evaluated at once

# Without numba's runtime, views count no references, on whose counters threads would queue.
_jit = partial(
    cast(Any, njit), cache=True, nogil=True, error_model="numpy", fastmath={"contract"}, _nrt=False
)
compiled = _jit()
allocating = _jit(_nrt=True)
summing = _jit(fastmath={"contract", "reassoc"})
exact = _jit(fastmath=False)
intrinsic: Any = extending.intrinsic


class Recipe(NamedTuple):
    """A kernel as data: a metric, a shape, and their constants."""

    metric: int
    shape: int
    a: float
    b: float
    c: float = 0.0
    period: tuple[float, float] = (0.0, 0.0)
    octaves: Any = np.zeros(0, np.int64)
    rows: Array = np.zeros((0, TERMS))


@intrinsic
def _bits(_: Any, value: Any) -> Any:
    return types.int64(types.float64), lambda _, builder, __, args: builder.bitcast(args[0], ir.IntType(64))


@intrinsic
def _float(_: Any, bits: Any) -> Any:
    return types.float64(types.int64), lambda _, builder, __, args: builder.bitcast(args[0], ir.DoubleType())


@intrinsic
def _fma(_: Any, a: Any, b: Any, c: Any) -> Any:
    return types.float64(*[types.float64] * 3), lambda _, builder, __, args: builder.fma(*args)


# Metrics


@exact
def arcs(x: float, z: Array, period: tuple[float, float], out: Array) -> None:
    """x - z reduced to [-period/2, period/2], with no digit lost to whole turns."""
    for j in range(len(z)):
        difference = x - z[j]
        part = difference - x
        lost = (x - (difference - part)) - (z[j] + part)
        turns = np.rint(difference / period[0])
        out[j] = _fma(-turns, period[0], difference) + (lost - turns * period[1])


@compiled
def _squared_distances(x: Array, Zt: Array, start: int, out: Array) -> None:
    d, stop = len(x), start + len(out)
    out[:] = 0.0
    for k in range(0, d - 3, 4):  # four coordinates a pass, to spare loads and stores
        p, q, r, s = x[k], x[k + 1], x[k + 2], x[k + 3]
        P, Q, R, S = Zt[k, start:stop], Zt[k + 1, start:stop], Zt[k + 2, start:stop], Zt[k + 3, start:stop]
        for j in range(len(out)):
            out[j] = out[j] + (p - P[j]) ** 2 + (q - Q[j]) ** 2 + (r - R[j]) ** 2 + (s - S[j]) ** 2
    for k in range(d - d % 4, d):
        p, P = x[k], Zt[k, start:stop]
        for j in range(len(out)):
            out[j] += (p - P[j]) ** 2


@compiled
def measure(metric: int, period: tuple[float, float], X: Array, Zt: Array, start: int, tile: Array) -> None:
    """tile[i, j] = the metric of X[i] and Zt[:, start + j]."""
    stop = start + tile.shape[1]
    for i in range(len(X)):
        out, z, x = tile[i], Zt[0, start:stop], X[i, 0]
        if metric == DOT:
            out[:] = 0.0
            for k in range(X.shape[1]):
                x, z = X[i, k], Zt[k, start:stop]
                for j in range(len(out)):
                    out[j] += x * z[j]
        elif metric == ARC:
            arcs(x, z, period, out)
            for j in range(len(out)):
                out[j] = abs(out[j])
        elif metric == DISTANCE and X.shape[1] == 1:
            for j in range(len(out)):
                out[j] = abs(x - z[j])
        else:
            _squared_distances(X[i], Zt, start, out)
            if metric == DISTANCE:
                for j in range(len(out)):
                    out[j] = math.sqrt(out[j])


@summing
def distances_from_dots(tile: Array, xx: Array, zz: Array, X: Array, Z: Array) -> None:
    """Turn dot products into squared distances, xx + zz - 2 xz; from X and Z wherever that cancels."""
    for i in range(len(X)):
        out, own, doubtful = tile[i], xx[i], 0
        for j in range(len(out)):
            out[j] = own + zz[j] - 2.0 * out[j]
            doubtful += not 16.0 * out[j] > own + zz[j]
        if doubtful:
            for j in range(len(out)):
                if not 16.0 * out[j] > own + zz[j]:
                    total = 0.0
                    for k in range(X.shape[1]):
                        total += (X[i, k] - Z[j, k]) ** 2
                    out[j] = total


# Shapes

_ROUNDER = 1.5 * 2.0**52  # adding it leaves the nearest integer in the low bits
_LOG2_HIGH, _LOG2_LOW = 0.6931471803691238, 1.9082149292705877e-10  # the first ends in 21 zero bits
_TAYLOR = tuple(1 / math.factorial(k) for k in range(12, -1, -1))
_ONE = 1023 << 52


@compiled
def _exponential(u: Array, a: float, b: float) -> None:
    """b exp(a u) for a u <= 0, as 2^k times a polynomial: unlike a call to exp, this vectorises."""
    for j in range(len(u)):
        z = a * u[j]
        shifted = z * (1 / math.log(2.0)) + _ROUNDER
        k = shifted - _ROUNDER
        t = z - k * _LOG2_HIGH - k * _LOG2_LOW
        value = _TAYLOR[0]
        for n in range(1, len(_TAYLOR)):
            value = value * t + _TAYLOR[n]
        u[j] = b * value * _float((_bits(shifted) << 52) + _ONE) if z > -700.0 else 0.0


_TAYLOR_SINGLE = tuple(map(np.float32, _TAYLOR[-7:]))


@compiled
def _exponential_single(u: Array, a: float, b: float) -> None:
    """The same in float32, as 2^(a u / log 2): twice the lanes and half the terms."""
    rate, height, log2 = np.float32(a / math.log(2.0)), np.float32(b), np.float32(math.log(2.0))
    for j in range(len(u)):
        z = max(rate * np.float32(u[j]), np.float32(-100))
        k = np.rint(z)
        value, t = _TAYLOR_SINGLE[0], (z - k) * log2
        for n in range(1, len(_TAYLOR_SINGLE)):
            value = value * t + _TAYLOR_SINGLE[n]
        u[j] = height * value * np.int32((np.int32(k) + 127) << 23).view(np.float32)


@allocating
def _power(u: Array, a: float, b: float, c: float) -> None:
    for j in range(len(u)):
        u[j] = a * u[j] + b
    if c != 1.0:
        base = u.copy()
        u[:] = 1.0
        n = int(c)
        while n:
            if n & 1:
                for j in range(len(u)):
                    u[j] *= base[j]
            n >>= 1
            for j in range(len(u)):
                base[j] *= base[j]


@intrinsic
def _polynomials(_: Any, rows: Any, picked: Any, t: Any, start: Any) -> Any:
    """For LANES values of j from `start`: t[j] = the polynomial rows[picked[j]] at t[j].

    Compilers would gather the coefficients one by one. Here each row is one load, and Estrin's scheme,
    c[0::2] + t c[1::2] and so on with t^2, folds them all at once.
    """

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        def load(argument: int, offset: Any, kind: Any) -> tuple[Any, Any]:
            data = context.make_array(signature.args[argument])(context, builder, args[argument]).data
            pointer = builder.bitcast(builder.gep(data, [offset]), kind.as_pointer())
            return builder.load(pointer, align=8), pointer

        def pick(first: Any, second: Any, places: Any) -> Any:
            mask = ir.Constant(ir.VectorType(ir.IntType(32), len(places)), list(places))
            return builder.shuffle_vector(first, second, mask)

        integer, vector = ir.IntType(64), ir.VectorType(ir.DoubleType(), LANES)
        picked = [load(1, builder.add(args[3], integer(j)), integer)[0] for j in range(LANES)]
        parts = [load(0, builder.mul(row, integer(TERMS)), vector)[0] for row in picked]
        power, target = load(2, args[3], vector)
        while len(parts) > 1:
            folded = []
            for k in range(len(parts) // 2):
                even, odd = (pick(parts[2 * k], parts[2 * k + 1], range(i, 2 * LANES, 2)) for i in (0, 1))
                own = pick(power, power, [(k * LANES + j) * 2 // len(parts) for j in range(LANES)])
                folded.append(
                    builder.fadd(even, builder.fmul(own, odd, flags=["contract"]), flags=["contract"])
                )
            parts, power = folded, builder.fmul(power, power)
        builder.store(parts[0], target, align=8)

    return types.void(rows, picked, t, types.int64), generate


@compiled
def _descend(rows: Array, row: int, t: float) -> float:
    while math.isnan(rows[row, 0]) and rows[row, 1]:
        part = math.floor((t + 0.5) * SPLIT)
        row, t = int(rows[row, 1]) + part, (t + 0.5) * SPLIT - part - 0.5
    value = 0.0
    for n in range(TERMS - 1, -1, -1):
        value = value * t + rows[row, n]
    return value


@allocating
def look_up(u: Array, a: float, b: float, octaves: Any, rows: Array) -> bool:
    """Replace u >= 0 by table(min(a u, b)), or by NaN where the table has a gap; False if it had one.

    The exponent and leading bits of the argument pick a row, a polynomial in the remaining bits.
    A row that starts with NaN is split further: its next entry is the first of its SPLIT parts.
    """
    complete, picked, t, values = True, np.zeros(WIDTH, np.int64), np.zeros(WIDTH), np.zeros(WIDTH)
    for start in range(0, len(u), WIDTH):
        part = u[start : start + WIDTH]
        for j in range(len(part)):
            bits = _bits(min(a * part[j], b))
            picked[j] = bits >> (52 - SPLIT_BITS)
            values[j] = t[j] = _float(((bits << SPLIT_BITS) & ((1 << 52) - 1)) | _ONE) - 1.5
        for j in range(len(part)):
            picked[j] = octaves[(picked[j] >> SPLIT_BITS) & 2047] + (picked[j] & (SPLIT - 1))
        for j in range(0, len(part), LANES):
            _polynomials(rows, picked, values, j)
        split = 0
        for j in range(len(part)):
            part[j] = values[j]
            split += math.isnan(values[j])
        for j in range(len(part) if split else 0):
            if math.isnan(part[j]):
                part[j] = _descend(rows, picked[j], t[j])
                complete &= not math.isnan(part[j])
    return complete


@compiled
def shape(recipe: Recipe, u: Array) -> bool:
    """Map the flat array u through the recipe's shape, in place; False if a table had a gap."""
    if recipe.shape == EXPONENTIAL and u.itemsize == 4:
        _exponential_single(u, recipe.a, recipe.b)
    elif recipe.shape == EXPONENTIAL:
        _exponential(u, recipe.a, recipe.b)
    elif recipe.shape == POWER:
        _power(u, recipe.a, recipe.b, recipe.c)
    else:
        return look_up(u, recipe.a, recipe.b, recipe.octaves, recipe.rows)
    return True


# Sweeps


@compiled
def store(tile: Array, i: int, j: int, out: Array) -> None:
    for row in range(len(tile)):
        source, target = tile[row], out[i + row, j : j + tile.shape[1]]
        for column in range(len(source)):
            target[column] = source[column]


@summing
def multiply(tile: Array, i: int, j: int, vt: Array, out: Array, lower: bool) -> None:
    """Add the part of (G v)' that the tile at (i, j) gives; if `lower`, that of its mirror image too."""
    for k in range(len(vt)):
        v, mirrored = vt[k, j:], out[k, j:]
        for row in range(len(tile)):
            values, total = tile[row], tile.dtype.type(0)
            diagonal = i + row - j
            for column in range(min(len(values), diagonal + 1) if lower else len(values)):
                total += values[column] * v[column]
            out[k, i + row] += total
            if lower:
                weight = vt[k, i + row]
                for column in range(min(len(values), diagonal)):
                    mirrored[column] += weight * values[column]


@compiled
def sweep(
    recipe: Recipe,
    X: Array,
    Zt: Array,
    buffer: Array,
    i: int,
    j: int,
    stop: int,
    lower: bool,
    vt: Array | None,
    out: Array,
) -> tuple[int, int]:
    """Go through the tiles from (i, j) to row `stop`: store them in `out` if vt is None, else multiply.

    Returns the corner of the first tile that a table cannot give yet, or a row past the end.
    """
    while i < stop:
        height = min(HEIGHT, stop - i)
        end = min(i + height, Zt.shape[1]) if lower else Zt.shape[1]
        while j < end:
            width = min(WIDTH, end - j)
            flat = buffer[: height * width]
            tile = flat.reshape(height, width)
            measure(recipe.metric, recipe.period, X[i : i + height], Zt, j, tile)
            if not shape(recipe, flat):
                return i, j
            if vt is None:
                store(tile, i, j, out)
            else:
                multiply(tile, i, j, vt, out, lower)
            j += WIDTH
        i, j = i + HEIGHT, 0
    return i, j


@compiled
def mirror(out: Array, start: int, stop: int) -> None:
    """Copy the lower triangle to the upper one, for the rows from `start` to `stop` of the lower."""
    for top in range(start, stop, 32):
        bottom = min(top + 32, stop)
        for j in range(bottom):
            for i in range(max(top, j + 1), bottom):
                out[np.uint64(j), np.uint64(i)] = out[np.uint64(i), np.uint64(j)]
