"""The kernel (gamma x.z + coef0)^degree."""

from collections import Counter
from dataclasses import dataclass
from itertools import combinations_with_replacement, product
from math import comb, factorial, perm, prod

import numpy as np

from .fused import Fused
from .loops import DOT, NO_AXIS, POWER, Recipe
from .region import Array, Order, Region


@dataclass(frozen=True)
class Polynomial(Fused):
    gamma: float
    coef0: float
    degree: int
    region: Region = Region()

    def recipe(self, axis: int = NO_AXIS) -> Recipe:
        return Recipe(DOT, POWER, self.gamma, self.coef0, self.degree)

    def feature_count(self, dimension: int) -> float:
        return comb(dimension + bool(self.coef0) + self.degree - 1, self.degree)

    def features(self, X: Array, order: Order) -> Array:
        """The monomials of the multinomial theorem; coef0 counts as one more coordinate."""
        d, columns = X.shape[1], []
        for axes in combinations_with_replacement(range(d + bool(self.coef0)), self.degree):
            powers = Counter(axes)
            weight = factorial(self.degree) / prod(map(factorial, powers.values()))
            weight *= np.float64(self.coef0) ** powers[d] * np.float64(self.gamma) ** (
                self.degree - powers[d]
            )
            size = weight**0.5 * prod(perm(powers[j], k) for j, k in enumerate(order) if k)
            factors = (X[:, j] ** max(k - order[j], 0) for j, k in powers.items() if j < d)
            columns.append(prod(factors, start=np.full(len(X), size)))
        return np.column_stack(columns)

    def _derivative(self, X: Array, Z: Array, left: Order, right: Order) -> Array:
        return self._leibniz(self._metric(X, Z, DOT), X[:, None], Z[None], left, right)

    def _diagonal(self, X: Array, left: Order, right: Order) -> Array:
        return self._leibniz(np.einsum("ij,ij->i", X, X), X, X, left, right)

    def _product(self, X: Array, Z: Array, v: Array, left: Order, dtype: np.dtype) -> Array:
        if self.degree == 1 and not any(left):
            return self.gamma * (X @ (Z.T @ v)) + self.coef0 * v.sum(axis=0)
        return super()._product(X, Z, v, left, dtype)

    def _leibniz(self, dots: Array, X: Array, Z: Array, left: Order, right: Order) -> Array:
        """d^left in x of f(x.z) is z^left f^(|left|)(x.z); k of the derivatives in z fall on z^left."""
        total = np.zeros_like(dots)
        for k in product(*(range(min(p, q) + 1) for p, q in zip(left, right, strict=True))):
            n = sum(left) + sum(right) - sum(k)
            if n <= self.degree:
                outer = (self.gamma * dots + self.coef0) ** (self.degree - n)
                total += (perm(self.degree, n) * self.gamma**n * outer) * prod(
                    comb(q, c) * perm(p, c) * Z[..., axis] ** (p - c) * X[..., axis] ** (q - c)
                    for axis, (p, q, c) in enumerate(zip(left, right, k, strict=True))
                    if p + q
                )
        return total
