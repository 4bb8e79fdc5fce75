"""The process dz = A z dx + noise over a gap h: z(x + h) = Phi z(x) + e, where e has the covariance W.

Short gaps use Taylor series, so each entry is right relative to its own size however small h is. Longer
ones are composed with the gaps `step` * 2^j, whose transitions were found in high precision.
"""

import math
import operator
from functools import reduce
from typing import Any

import numpy as np
from flint import arb, arb_mat, ctx

from ..algebra import Array
from ..scans import largest
from .sweeps import compiled

CACHED = 64_000  # entries of Phi that are handled at a time
BITS = 512


def floats(matrix: arb_mat) -> Array:
    """The entries, with those that cannot be told from zero made exactly zero."""
    entries = [0.0 if 0 in entry else float(entry) for entry in matrix.entries()]
    return np.array(entries).reshape(matrix.nrows(), matrix.ncols())


class Transitions:
    """Phi and W from Phi' = A Phi and W' = A W + W A' + noise. `step` times any rate is at most 1/2.

    It holds floats and integers only, so it can be pickled.
    """

    def __init__(self, A: arb_mat, noise: arb_mat, step: float) -> None:
        self.dimension, self.step = A.nrows(), step
        with ctx.workprec(BITS):
            Phi, W = A**0, 0 * A
            terms = [(Phi, W)]
            for k in range(1, 2 * self.dimension + 80):
                AW = A * W
                Phi = A * Phi * (arb(step) / k)
                W = (AW + AW.transpose() + noise * int(k == 1)) * (arb(step) / k)
                terms.append((Phi, W))
            sums = (reduce(operator.add, parts) for parts in zip(*terms, strict=True))
            self._first: Any = [[tuple(map(int, e.mid().man_exp())) for e in M.entries()] for M in sums]
        series = [[floats(M) for M in pair] for pair in terms[: 8 * (self.dimension // 4 + 4)]]
        self._series = np.ascontiguousarray(np.moveaxis(np.array(series), 0, -1))
        self._doubled = self._table(1)

    def _table(self, levels: int) -> Array:
        d, table = self.dimension, []
        with ctx.workprec(BITS + levels):
            Phi, W = (arb_mat(d, d, [arb(e) for e in M]) for M in self._first)
            for _ in range(levels):
                table.append([floats(Phi), floats(W)])
                Phi, W = (Phi * Phi).mid(), (W + Phi * W * Phi.transpose()).mid()
        return np.array(table)

    def __call__(self, gaps: Array, parts: int = 2) -> Array:
        """(Phi, W), or with one part Phi alone, in the shape (parts, d, d, len(gaps)).

        A gap may be negative if it is shorter than `step`.
        """
        if (levels := math.frexp(np.abs(gaps).max() / self.step)[1]) > len(self._doubled):
            self._doubled = self._table(2 * levels)
        return _transitions(self._series[:parts], self._doubled, gaps / self.step)

    def blocks(self, count: int) -> list[slice]:
        """`count` gaps, in runs whose transitions stay in the cache."""
        length = max(CACHED // self.dimension**2, 500)
        return [slice(i, min(i + length, count)) for i in range(0, count, length)]

    def along(self, x: Array, block: slice, parts: int) -> Array:
        """Those that lead to x[block]; none to x[0]. No gap is longer than one that was asked for before."""
        return _transitions(
            self._series[:parts], self._doubled, _steps(x, block.start, block.stop, self.step)
        )


@compiled
def _steps(x: Array, first: int, stop: int, step: float) -> Array:
    steps, start, rate = np.zeros(stop - first), max(first, 1), 1 / step
    ends, starts, out = x[start:stop], x[start - 1 : stop - 1], steps[start - first :]
    for p in range(len(out)):
        out[p] = (ends[p] - starts[p]) * rate
    return steps


@compiled
def _transitions(series: Array, doubled: Array, part: Array) -> Array:
    """Every inner loop runs over the gaps, so that it is vectorised in any dimension. They are used up."""
    d, n, longest = series.shape[1], len(part), largest(part)
    out, whole = np.empty((len(series), d, d, n)), np.empty(n)
    for p in range(n if longest >= 1 else 0):
        whole[p] = np.trunc(part[p])
        part[p] -= whole[p]
    for which in range(len(out)):
        for i in range(d):
            for j in range(d):
                _horner(series[which, i, j], min(longest, 1.0), part, out[which, i, j])
    level, chosen = 0, np.empty(n, np.bool_)
    while longest >= 1 and level < len(doubled):
        needed = False
        for p in range(n):
            half = np.floor(whole[p] / 2)
            chosen[p] = whole[p] != 2 * half
            needed |= chosen[p]
            whole[p] = half
        if needed:
            _compose(doubled[level, 0], doubled[level, 1], chosen, out)
        level, longest = level + 1, longest / 2
    return out


@compiled
def _horner(c: Array, longest: float, h: Array, out: Array) -> None:
    top, size, power = 0, 0.0, 1.0
    for k in range(len(c)):
        size = max(size, abs(c[k]) * power)
        if c[k] and abs(c[k]) * power >= 1e-17 * size:
            top = k
        power *= longest
    for k in range(top - top % 8, -1, -8):
        c0, c1, c2, c3, c4, c5, c6, c7 = c[k : k + 8]
        for p in range(len(h)):
            t = h[p]
            rest = c7 + t * out[p] if k + 8 <= top else c7
            out[p] = c0 + t * (c1 + t * (c2 + t * (c3 + t * (c4 + t * (c5 + t * (c6 + t * rest))))))


@compiled
def _compose(Phi: Array, W: Array, chosen: Array, out: Array) -> None:
    """Follow the chosen transitions by (Phi, W)."""
    d, n = len(Phi), len(chosen)
    moved, entry = np.zeros(out.shape), np.empty(n)
    for which in range(len(out)):
        for i in range(d):
            for j in range(d):
                for k in range(d):
                    for p in range(n if Phi[i, k] else 0):
                        moved[which, i, j, p] += Phi[i, k] * out[which, k, j, p]
    for i in range(d):
        for j in range(d):
            for p in range(n):
                out[0, i, j, p] = moved[0, i, j, p] if chosen[p] else out[0, i, j, p]
            if len(out) == 2:
                for p in range(n):
                    entry[p] = W[i, j]
                for k in range(d):
                    for p in range(n if Phi[j, k] else 0):
                        entry[p] += moved[1, i, k, p] * Phi[j, k]
                for p in range(n):
                    out[1, i, j, p] = entry[p] if chosen[p] else out[1, i, j, p]
