"""Repeated points: rows at one point act as a single row, with their precisions added."""

import numpy as np

from .algebra import Algebra, Array, Factor, Order, Solution
from .scans import rises


def distinct(X: Array) -> tuple[Array, Array] | None:
    """Each distinct point's first row, ascending, and each row's number among them; None if all differ."""
    x = np.ascontiguousarray(X[:, 0])
    if rises(x, True) or rises(np.sort(x), True):
        return None
    if X.shape[1] == 1 and rises(x, False):
        new = x[1:] != x[:-1]
        return np.flatnonzero(np.r_[True, new]), np.r_[0, np.cumsum(new)]
    _, rows, group = np.unique(X + 0.0, axis=0, return_index=True, return_inverse=True)
    return np.unique(rows[group], return_inverse=True) if len(rows) < len(X) else None


class Tied(Algebra):
    """The algebra of all rows, from that of the distinct points."""

    def __init__(self, inner: Algebra, group: Array) -> None:
        self.inner, self.group, self.n, self.p = inner, group, len(group), inner.p

    def total(self, values: Array) -> Array:
        return np.bincount(self.group, values, self.inner.n)

    def pool(self, y: Array, share: Array) -> tuple[Array, Array]:
        """Each point's mean of y, and the rows' deviations, whose mean is zero to their own precision."""
        mean = self.total(share * y)
        deviation = y - mean[self.group]
        rest = self.total(share * deviation)
        return mean + rest, deviation - rest[self.group]

    def log_determinant_shift(self, noise: Array) -> float:
        """The log-determinant of all rows less that of the pooled ones."""
        volumes = [np.linalg.slogdet(T.T @ T)[1] for T in (a.null(slice(None)) for a in (self.inner, self))]
        return float(np.log(noise).sum() + np.log(self.total(1 / noise)).sum() + volumes[0] - volumes[1])

    def factor(self, noise: Array) -> Factor:
        return _TiedFactor(self, noise)

    def block(self, rows: Array) -> Array:
        return self.inner.block(self.group[rows])

    def null(self, rows: Array | slice) -> Array:
        return self.inner.null(self.group[rows])

    @property
    def rank(self) -> int:
        return self.inner.rank

    def length(self, beta: Array) -> float:
        return self.inner.length(self.total(beta))

    @property
    def resolution(self) -> float:
        return self.inner.resolution

    @property
    def scale(self) -> float:  # pyright: ignore[reportIncompatibleVariableOverride]
        return self.inner.scale


class _TiedFactor(Factor):
    def __init__(self, tied: Tied, noise: Array) -> None:
        self.tied, self.noise, self.precision = tied, noise, 1 / noise
        pooled = tied.total(self.precision)
        self.share = self.precision / np.where(pooled > 0, pooled, 1)[tied.group]
        with np.errstate(divide="ignore"):
            self.inner = tied.inner.factor(1 / pooled)

    def solve(self, y: Array, load: Array | None = None) -> Solution:
        tied = self.tied
        mean, deviation = tied.pool(y, self.share)
        pooled = None if load is None else tied.total(load)
        beta, fitted, function = self.inner.solve(mean, pooled)
        own = (
            self.precision * deviation + self.share * (beta if pooled is None else beta - pooled)[tied.group]
        )
        return Solution(own if load is None else own + load, fitted[tied.group], function)

    def leverages(self) -> Array:
        return self.share * self.inner.leverages()[self.tied.group]

    def log_determinant(self) -> float:
        return self.inner.log_determinant() + self.tied.log_determinant_shift(self.noise)

    def variance(self, Z: Array, order: Order = None) -> Array:
        return self.inner.variance(Z, order)
