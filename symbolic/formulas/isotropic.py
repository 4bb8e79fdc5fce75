"""Kernels that are a function of one distance, and their derivatives by the chain rule."""

from functools import cache
from itertools import product
from math import factorial, prod

import flint

from ..errors import GreenkernError
from ..form import Form, Order, Points


def checked_orders(form: Form, left: Order, right: Order, d: int) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """The orders of the derivatives in each argument, refused past the form's smoothness."""
    left, right = tuple(left or (0,) * d), tuple(right or (0,) * d)
    if (order := max(sum(left), sum(right))) and order > form.smoothness:
        raise GreenkernError(
            f"the kernel has only {form.smoothness} derivatives in each argument, not {order}"
        )
    return left, right


class Isotropic(Form):
    """k(p, q) = profile(|p - q|). A subclass gives the profile; the derivatives of k follow from it."""

    @property
    def isotropic(self) -> bool:
        return True

    def balls(self, X: Points, Z: Points, left: Order = None, right: Order = None) -> flint.arb_mat:
        left, right = checked_orders(self, left, right, len(X[0]) if len(X) else 1)
        order, sign = tuple(i + j for i, j in zip(left, right, strict=True)), (-1) ** sum(right)
        gaps = ([a - b for a, b in zip(p, q, strict=True)] for p in X for q in Z)
        return flint.arb_mat(len(X), len(Z), [sign * self.derivative(z, order) for z in gaps])

    def derivative(self, z: list[flint.arb], order: tuple[int, ...]) -> flint.arb:
        """The derivative of profile(|z|), through psi(|z|^2 / 2) = profile(|z|)."""
        n = sum(order)
        distance = (
            abs(z[0]) if len(z) == 1 else sum((c * c for c in z), flint.arb(0)).nonnegative_part().sqrt()
        )
        if n == 0:
            return self.profile(distance)
        if not distance > 0:
            # Only the Taylor term of degree n counts, and it is a multiple of |z|^n.
            if any(i % 2 for i in order):
                return flint.arb(0, distance.upper().sqrt())
            share = prod(_pairings(i, i // 2) for i in order) / flint.arb(_pairings(n, n // 2))
            return share * self.profile(distance, n)
        if len(z) == 1:
            return z[0].sgn() ** n * self.profile(distance, n)
        profile = cache(lambda i: self.profile(distance, i))

        @cache
        def psi(j: int) -> flint.arb:
            terms = ((-1) ** (j - i) * _pairings(2 * j - i - 1, j - i) * profile(i) * distance ** (i - 2 * j)
                     for i in range(1, j + 1))  # fmt: skip
            return sum(terms, flint.arb(0))

        total = flint.arb(0)
        for pairs in product(*(range(i // 2 + 1) for i in order)):
            factors = (
                _pairings(i, b) * prod([c] * (i - 2 * b)) for c, i, b in zip(z, order, pairs, strict=True)
            )
            total += prod(factors) * psi(n - sum(pairs))
        return total


def _pairings(n: int, pairs: int) -> int:
    """The number of ways to pick that many disjoint pairs out of n things."""
    return factorial(n) // (factorial(pairs) * factorial(n - 2 * pairs) * 2**pairs)
