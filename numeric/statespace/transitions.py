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
from .sweeps import compiled

BLOCK = 4000  # gaps handled at a time, so that their transitions stay in the cache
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
        series = [[floats(M) for M in pair] for pair in terms[: 4 * (self.dimension // 2 + 7)]]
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
        steps, doubled = gaps / self.step, self._doubled
        longest = float(np.abs(steps).max())
        if (levels := math.frexp(longest)[1]) > len(doubled):
            doubled = self._doubled = self._table(2 * levels)
        return _transitions(self._series[:parts], doubled, steps, longest)


@compiled
def _transitions(series: Array, doubled: Array, gaps: Array, longest: float) -> Array:
    """Every inner loop runs over the gaps, so that it is vectorised whatever the dimension."""
    d, n = series.shape[1], len(gaps)
    out, whole, part = np.empty((len(series), d, d, n)), np.empty(n), np.empty(n)
    for p in range(n):
        whole[p] = np.trunc(gaps[p])
        part[p] = gaps[p] - whole[p]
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
    top, largest, power = 0, 0.0, 1.0
    for k in range(len(c)):
        largest = max(largest, abs(c[k]) * power)
        if c[k] and abs(c[k]) * power >= 1e-17 * largest:
            top = k
        power *= longest
    for p in range(len(h)):
        out[p] = 0.0
    for k in range(top - top % 4, -1, -4):
        c0, c1, c2, c3 = c[k], c[k + 1], c[k + 2], c[k + 3]
        for p in range(len(h)):
            out[p] = c0 + h[p] * (c1 + h[p] * (c2 + h[p] * (c3 + h[p] * out[p])))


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
