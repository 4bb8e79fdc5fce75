"""The Kalman filter and smoother in square-root form: the loops that run once over the nodes.

At each node the predicted state is L u, where L is unit lower triangular and the entries of u are
independent, with variances D. The first entry of u is the one observed, so an observation changes only
D[0], by the factor noise / (D[0] + noise): nothing is subtracted, whether the noise is 0 or infinite.
V takes one node's u to the mean of the next. Scaled by the deviations it is part of an orthogonal matrix,
so the smoother, which applies its transpose, does not amplify rounding. Means are kept in the state's own
coordinates, as L is huge just after an exact observation. L is stored by rows, without its diagonal.

The dimension is len(dims). The length of a tuple is known when compiling, so small dimensions get
unrolled loops on registers, each with its own entry in numba's cache.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic
from numba.np.numpy_support import carray

from ..algebra import Array

UNROLLED = (2, 3, 4)
TINY = 1e-280  # what fades below this is dropped before it ends in slow subnormal numbers

compiled = njit(cache=True, error_model="numpy", fastmath={"contract"}, nogil=True)


def dims(d: int) -> Any:
    return (0,) * d if d in UNROLLED else np.empty(d)


def _allocate(_: Any, count: Any) -> Any:
    """Room for `count` floats on the stack. Unlike the heap, it can be replaced by registers."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.alloca(context.get_value_type(types.float64), size=arguments[0])

    return types.CPointer(types.float64)(types.intp), generate


def _expect_false(_: Any, condition: Any) -> Any:
    """The condition, marked as rare: then it becomes a jump, and the next node need not wait for it."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        bit = arguments[0].type
        expect = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(bit, [bit, bit]), "llvm.expect.i1"
        )
        return builder.call(expect, [arguments[0], bit(0)])

    return types.boolean(types.boolean), generate


_stack: Any = intrinsic(_allocate)
_rarely: Any = intrinsic(_expect_false)


@compiled
def _shares(variance: float, noise: float) -> tuple[float, float, float]:
    """1 / F, and the shares variance / F and noise / F of the innovation's variance F."""
    precision = 1 / (variance + noise)
    return precision, variance * precision, 1.0 if noise == np.inf else noise * precision


@compiled
def filter_variances(
    dims: Any, moves: Array, first: int, noise: Array, carry: Array, V: Array, L: Array, D: Array,
    inverses: Array,
) -> None:  # fmt: skip
    """Fill V, L and D from node `first` on, by weighted Gram-Schmidt on the rows of [Phi L, I].

    The rows end as [V, inverse of L]. Unless it is empty, `inverses` gets the second part. `carry` is the
    last L, with the variances after the last observation on its diagonal.
    """
    d, has_inverses = len(dims), len(inverses) > 0
    lower, A, B = carray(_stack(d * d), (d, d)), carray(_stack(d * d), (d, d)), carray(_stack(d * d), (d, d))
    weighted_A, weighted_B = carray(_stack(d * d), (d, d)), carray(_stack(d * d), (d, d))
    old, new = carray(_stack(d), d), carray(_stack(d), d)
    inverse, size = carray(_stack(d), d), carray(_stack(d), d)
    for j in range(d):
        old[j] = carry[j, j]
        for k in range(j):
            lower[j, k] = carry[j, k]
    for p in range(moves.shape[3]):
        for j in range(d):
            for k in range(d):
                entry = moves[0, j, k, p]
                for l in range(k + 1, d):
                    entry += moves[0, j, l, p] * lower[l, k]
                A[j, k] = entry
        for j in range(d):
            size[j] = 0.0
            for k in range(d):
                B[j, k] = lower[j, k] = 1.0 if j == k else 0.0
        # Where much of a row cancels, orthogonalising again restores its relative accuracy.
        for _ in range(3 * d):
            settled = True
            for j in range(d):
                removed = 0.0
                for k in range(j):
                    product = A[j, 0] * weighted_A[k, 0] + weighted_B[k, j]
                    for l in range(1, d):
                        product += A[j, l] * weighted_A[k, l]
                    for l in range(j):
                        product += B[j, l] * weighted_B[k, l]
                    c = product * inverse[k]
                    removed += c * product
                    for l in range(d):
                        A[j, l] -= c * A[k, l]
                    for l in range(k + 1):
                        B[j, l] -= c * B[k, l]
                    for l in range(j, d):
                        lower[l, k] += c * lower[l, j]
                for k in range(d):
                    weighted_A[j, k] = A[j, k] * old[k]
                    entry = moves[1, j, k, p]
                    for l in range(j):
                        entry += B[j, l] * moves[1, l, k, p]
                    weighted_B[j, k] = entry
                variance = weighted_B[j, j]
                for k in range(j):
                    variance += B[j, k] * weighted_B[j, k]
                for k in range(d - 1, -1, -1):
                    variance += A[j, k] * weighted_A[j, k]
                size[j] += removed
                if _rarely(variance < 1e-30 * size[j]):  # this entry is a combination of the others
                    variance = removed = 0.0
                usable = variance > 1e-20 * removed + 1e-300  # else it may yet turn out to be rounding
                new[j], inverse[j] = variance, 1 / variance if usable else 0.0
                settled &= removed <= 1e3 * variance
            if settled:
                break
        i = np.uintp(first + p)
        for j in range(d):
            for k in range(d):
                V[i, j, k] = A[j, k] if new[j] or not old[k] else 0.0
                if has_inverses:
                    inverses[i, j, k] = B[j, k]
            for k in range(j):
                if _rarely(abs(lower[j, k]) < TINY):
                    lower[j, k] = 0.0
                L[i, j * (j - 1) // 2 + k] = lower[j, k]
        for j in range(d):
            D[i, j] = old[j] = new[j]
        old[0] *= _shares(old[0], noise[i])[2]
    for j in range(d):
        carry[j, j] = old[j]
        for k in range(j):
            carry[j, k] = lower[j, k]


@compiled
def filter_means(
    dims: Any, moves: Array, first: int, noise: Array, L: Array, D: Array, load: Array, intercept: float,
    mean: Array, innovations: Array, means: Array,
) -> float:  # fmt: skip
    """Carry the state's `mean` over the nodes from `first` on, and turn their data into `innovations`.

    Unless it is empty, `means` gets the mean after each observation. An empty `load` is zero. Returns the
    sum of the squares of the standardised innovations.
    """
    d, total, has_load, has_means = len(dims), 0.0, len(load) > 0, means.size > 0
    z, moved = carray(_stack(d), d), carray(_stack(d), d)
    for j in range(d):
        z[j] = mean[j]
    for p in range(moves.shape[3]):
        i = np.uintp(first + p)
        for j in range(d):
            moved[j] = intercept * moves[0, j, d, p] if intercept else 0.0
            for k in range(d):
                moved[j] += moves[0, j, k, p] * z[k]
        precision, gain, keep = _shares(D[i, 0], noise[i])
        observed, push = innovations[i], keep * D[i, 0] * load[i] if has_load else 0.0
        innovations[i] = innovation = observed - moved[0]
        total += precision * innovation**2
        z[0] = keep * moved[0] + (gain * observed + push)
        for j in range(1, d):
            slope = L[i, j * (j - 1) // 2]
            z[j] = (moved[j] + slope * push) + (slope * gain) * innovation
        if has_means:
            for j in range(d):
                means[j, i] = z[j]
        if p % 64 == 0:
            for j in range(d):
                z[j] = 0.0 if abs(z[j]) < TINY else z[j]
    for j in range(d):
        mean[j] = z[j]
    return total


@njit(cache=True, error_model="numpy", fastmath={"contract", "reassoc"}, nogil=True)
def products(D: Array, noise: Array, load: Array, columns: Array, others: Array) -> Array:
    """The products of two sets of innovations, weighted by their precisions. `load` adds to the `others`."""
    out, weighted = np.zeros((len(others), len(columns))), np.empty(1000)
    for first in range(0, columns.shape[1], len(weighted)):
        count = min(len(weighted), columns.shape[1] - first)
        variances, noises, loads = D[first:], noise[first:], load[first:]
        for j in range(len(others)):
            other = others[j, first:]
            for p in range(count):
                weighted[p] = other[p] / (variances[p, 0] + noises[p])
            for p in range(count if len(load) else 0):
                weighted[p] += _shares(variances[p, 0], noises[p])[2] * loads[p]
            for k in range(len(columns)):
                column, total = columns[k, first:], 0.0
                for p in range(count):
                    total += column[p] * weighted[p]
                out[j, k] += total
    return out


@compiled
def recombine(lower: Array, columns: Array) -> None:
    """Replace the columns by lower @ columns, for a lower triangular matrix."""
    for j in range(len(columns) - 1, -1, -1):
        own, weight = columns[j], lower[j, j]
        for i in range(len(own)):
            own[i] *= weight
        for k in range(j):
            other, weight = columns[k], lower[j, k]
            for i in range(len(own)):
                own[i] += weight * other[i]


@compiled
def smooth_means(
    dims: Any, first: int, stop: int, V: Array, L: Array, D: Array, noise: Array, load: Array, carry: Array,
    beta: Array, states: Array, adjoints: Array,
) -> None:  # fmt: skip
    """Turn innovations into `beta` and filtered means into smoothed `states`, in place, and fill `adjoints`.

    The noise that enters over the gap before node i has the posterior mean W adjoints[:, i].
    """
    d = len(dims)
    rho, u = carray(_stack(d), d), carray(_stack(d), d)
    for j in range(d):
        rho[j] = carry[j]
    for p in range(stop - first):
        i = np.uintp(stop - 1 - p)
        precision, gain, keep = _shares(D[i, 0], noise[i])
        pull = precision * beta[i] + (keep * load[i] if len(load) else 0.0)
        beta[i] = pull - gain * rho[0]
        for j in range(d):
            u[j] = (keep * D[i, 0] if j == 0 else D[i, j]) * rho[j]
        for j in range(d):
            entry = states[j, i] + u[j]
            for k in range(j):
                entry += L[i, j * (j - 1) // 2 + k] * u[k]
            states[j, i] = entry
        rho[0] = keep * rho[0] + pull
        for j in range(d - 1, -1, -1):
            entry = rho[j] if D[i, j] else 0.0
            for k in range(j + 1, d):
                entry -= L[i, k * (k - 1) // 2 + j] * u[k]
            adjoints[j, i] = u[j] = entry
        for j in range(d):
            entry = V[i, d - 1, j] * rho[d - 1]
            for k in range(d - 2, -1, -1):
                entry += V[i, k, j] * rho[k]
            u[j] = entry
        for j in range(d):
            rho[j] = u[j]
    for j in range(d):
        carry[j] = rho[j]


@compiled
def leverages(dims: Any, V: Array, D: Array, noise: Array, columns: Array) -> Array:
    """The derivative of each fitted value in its datum. `columns` are orthonormal innovations of free terms.

    M is the covariance of the smoother's rho, and rhos holds its value for each column.
    """
    d, n = len(dims), len(noise)
    M, MV, moved = carray(_stack(d * d), (d, d)), carray(_stack(d * d), (d, d)), carray(_stack(d), d)
    rhos, out = np.zeros((len(columns), d)), np.empty(n)
    for j in range(d):
        for k in range(d):
            M[j, k] = 0.0
    for i in range(n - 1, -1, -1):
        precision, gain, keep = _shares(D[i, 0], noise[i])
        total = -gain * gain * M[0, 0]
        for c in range(len(columns) if i < columns.shape[1] else 0):
            pull = precision * columns[c, i]
            total += (pull - gain * rhos[c, 0]) ** 2
            for j in range(d):
                moved[j] = V[i, 0, j] * (keep * rhos[c, 0] + pull)
                for k in range(1, d):
                    moved[j] += V[i, k, j] * rhos[c, k]
            for j in range(d):
                rhos[c, j] = moved[j]
        out[i] = gain + noise[i] * total
        for j in range(d):
            M[0, j] *= keep
            M[j, 0] *= keep
        M[0, 0] += precision
        for j in range(d):
            for k in range(d):
                MV[j, k] = M[j, 0] * V[i, 0, k]
                for l in range(1, d):
                    MV[j, k] += M[j, l] * V[i, l, k]
        for j in range(d):
            for k in range(j + 1):
                entry = V[i, 0, j] * MV[0, k]
                for l in range(1, d):
                    entry += V[i, l, j] * MV[l, k]
                M[j, k] = M[k, j] = entry
    return out


@compiled
def smooth_variances(
    moves: Array, first: int, noise: Array, V: Array, L: Array, D: Array, inverses: Array, C: Array,
    order: int, out: Array,
) -> None:  # fmt: skip
    """Fill `out` with the variance of state[order], going back over the nodes that `moves` leads to.

    C is the smoothed covariance of u at the last of them, and is left as that before the first. With J the
    regression of the earlier u on the later, it becomes J C J' plus the covariance of what J leaves over:
    a sum of squares, so a variance far below the filter's is not lost in a difference.
    """
    d = len(C)
    J, G, R = np.empty((d, d)), np.empty((d, d)), np.empty((d, d))
    JC, GW, old = np.empty((d, d)), np.empty((d, d)), np.empty(d)
    for i in range(first + moves.shape[3] - 1, first - 1, -1):
        row = order * (order - 1) // 2
        out[i] = C[order, order]
        for j in range(order):
            out[i] += 2 * L[i, row + j] * C[j, order]
            for k in range(order):
                out[i] += L[i, row + j] * C[j, k] * L[i, row + k]
        if i == 0:
            return
        for j in range(d):
            old[j] = D[i - 1, j]
        old[0] *= _shares(old[0], noise[i - 1])[2]
        for j in range(d):
            for k in range(d):
                J[j, k] = old[j] * V[i, k, j] / D[i, k] if D[i, k] > 1e-300 else 0.0
            for k in range(d):
                R[j, k], G[j, k], JC[j, k], GW[j, k] = j == k, 0.0, 0.0, 0.0
                for l in range(d):
                    R[j, k] -= J[j, l] * V[i, l, k]
                    G[j, k] += J[j, l] * inverses[i, l, k]
                    JC[j, k] += J[j, l] * C[l, k]
            for k in range(d):
                for l in range(d):
                    GW[j, k] += G[j, l] * moves[1, l, k, i - first]
        for j in range(d):
            for k in range(j + 1):
                entry = 0.0
                for l in range(d):
                    entry += JC[j, l] * J[k, l] + GW[j, l] * G[k, l] + R[j, l] * old[l] * R[k, l]
                C[j, k] = C[k, j] = entry


@compiled
def starting_gap(x: Array, noise: Array, ends: Array, variances: Array, count: int) -> int:
    """The first of the rising `ends` before which more than `count` data are resolved by that variance."""
    for level in range(len(ends)):
        resolved, i = 0.0, 0
        while i < len(x) and x[i] <= ends[level] and resolved <= count:
            resolved += _shares(variances[level], noise[i])[1]
            i += 1
        if resolved > count:
            return level
    return len(ends) - 1


@compiled
def merge(values: Array, places: Array, others: Array, first: int, stop: int, out: Array) -> None:
    """Fill out[first:stop] with `others` at their rising `places`, and with `values` in order between."""
    k = np.searchsorted(places, first)
    while first < stop:
        end = min(places[k], stop) if k < len(places) else stop
        source, target = values[first - k : end - k], out[first:end]
        for i in range(len(target)):
            target[i] = source[i]
        if end < stop:
            out[end] = others[k]
        first, k = end + 1, k + 1
