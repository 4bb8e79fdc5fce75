"""Kernels f(|x - z|), and the Gaussian among them.

With h = x - z, r = |h|, n = |alpha| and g_j = (d / r dr)^j f, the derivatives are

    d^alpha f(|h|) = sum over 2k <= alpha of  pairings(alpha, k) (h/r)^(alpha - 2k) T(n, n - |k|),

where T(n, j) = r^(2j - n) g_j(r) stays bounded at r = 0 as far as the kernel is smooth.
"""

from abc import abstractmethod
from dataclasses import dataclass
from itertools import product
from math import comb, prod

import numpy as np

from .fused import Fused
from .loops import ARC, DIFFERENCE, DISTANCE, EXPONENTIAL, NO_AXIS, SQUARED_DISTANCE, Recipe
from .region import Array, Order, Region


def pairings(n: int, k: int) -> int:
    """The number of ways to pick k disjoint pairs out of n things."""
    return comb(n, 2 * k) * prod(range(1, 2 * k, 2))


class Radial(Fused):
    @property
    def has_gradient(self) -> bool:  # pyright: ignore[reportIncompatibleVariableOverride]
        """It is h g_1(r), where h is a plain difference."""
        return self.region.period is None

    @abstractmethod
    def _term(self, n: int, j: int, r: Array) -> Array:
        """T(n, j) at the distances r."""

    @abstractmethod
    def _along(self, n: int, r: Array) -> Array:
        """The n-th derivative of f."""

    def _derivative(self, X: Array, Z: Array, left: Order, right: Order) -> Array:
        alpha = {axis: p + q for axis, (p, q) in enumerate(zip(left, right, strict=True)) if p + q}
        n, sign = sum(alpha.values()), (-1) ** sum(right)
        if X.shape[1] == 1:
            h = self._metric(X, Z, ARC if self.region.period else DIFFERENCE)
            return sign * (np.sign(h) if n % 2 else 1) * self._along(n, np.abs(h))
        r = self._metric(X, Z, DISTANCE)
        apart = np.where(r > 0, r, 1.0)
        direction = {axis: np.subtract.outer(X[:, axis], Z[:, axis]) / apart for axis in alpha}
        factors: dict[int, Array | int] = {}
        for k in product(*(range(count // 2 + 1) for count in alpha.values())):
            factors[n - sum(k)] = factors.get(n - sum(k), 0) + prod(
                pairings(count, pairs) * direction[axis] ** (count - 2 * pairs)
                for (axis, count), pairs in zip(alpha.items(), k, strict=True)
            )
        return sign * np.sum([factor * self._term(n, j, r) for j, factor in factors.items()], axis=0)

    def _diagonal(self, X: Array, left: Order, right: Order) -> Array:
        return np.full(len(X), self._block(X[:1], X[:1], left, right)[0, 0])


@dataclass(frozen=True)
class Gaussian(Radial):
    """height * exp(-gamma r^2)."""

    gamma: float
    height: float = 1.0
    region: Region = Region()

    def recipe(self, axis: int = NO_AXIS) -> Recipe:
        height = self.height if axis == NO_AXIS else -2 * self.gamma * self.height
        return Recipe(SQUARED_DISTANCE, EXPONENTIAL, -self.gamma, height, axis=axis)

    def _profile(self, r: Array) -> Array:
        return self.height * np.exp(-self.gamma * r * r)

    def _term(self, n: int, j: int, r: Array) -> Array:
        rate = np.sqrt(2 * self.gamma)
        return (-1) ** j * rate**n * np.minimum(rate * r, 40) ** (2 * j - n) * self._profile(r)

    def _along(self, n: int, r: Array) -> Array:
        rate = np.sqrt(2 * self.gamma)
        hermite = np.polynomial.HermiteE.basis(n)(np.minimum(rate * r, 40))  # beyond 40, f underflows
        return (-rate) ** n * hermite * self._profile(r)
