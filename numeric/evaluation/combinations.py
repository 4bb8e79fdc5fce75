"""New kernels from old: sums, products, tensor products and anchored kernels, from their parts' arrays."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from functools import reduce
from itertools import accumulate, product
from math import comb, prod

import numpy as np
from numpy.typing import ArrayLike

from ...symbolic.kernel import Kernel
from .base import Evaluator, OrderLike, multi_index
from .functions import evaluate
from .reference import Reference
from .region import EPSILON, Array, Order
from .rounding import leftover, nearest

Piece = Callable[[Evaluator, slice, Order, Order], Array]  # a part's values on some of the coordinates


class Combination(Reference):
    """A subclass says how the values of the parts combine, whether in a block or along the diagonal."""

    def __init__(self, kernel: Kernel, parts: Sequence[Evaluator]) -> None:
        super().__init__(kernel)
        self.parts = parts

    @property
    def continuity(self) -> float:
        return min(part.continuity for part in self.parts)

    def points(self, X: ArrayLike) -> Array:
        # A part that is a tensor product knows more of the domain than its name, R^d, tells.
        return reduce(lambda points, part: part.points(points), self.parts, self.region.points(X))

    @abstractmethod
    def _combine(self, piece: Piece, left: Order, right: Order) -> Array: ...

    def _block(self, X: Array, Z: Array, left: Order, right: Order) -> Array:
        return self._combine(
            lambda part, axes, p, q: part._block(X[:, axes].copy(), Z[:, axes].copy(), p, q), left, right
        )

    def _diagonal(self, X: Array, left: Order, right: Order) -> Array:
        return self._combine(lambda part, axes, p, q: part._diagonal(X[:, axes], p, q), left, right)


class Sum(Combination):
    def _weighted(self, of: Callable[[Evaluator], Array]) -> Array:
        return np.sum(
            [nearest(w) * of(part) for w, part in zip(self.form.weights, self.parts, strict=True)], axis=0
        )

    def _combine(self, piece: Piece, left: Order, right: Order) -> Array:
        return self._weighted(lambda part: piece(part, slice(None), left, right))

    def _product(self, X: Array, Z: Array, v: Array, left: Order, dtype: np.dtype) -> Array:
        return self._weighted(lambda part: part.product(X, Z, v, left, dtype))


class Product(Combination):
    def _combine(self, piece: Piece, left: Order, right: Order) -> Array:
        def leibniz(parts: Sequence[Evaluator], orders: Order) -> Array:
            first, rest, d = parts[0], parts[1:], len(left)
            if not rest:
                return piece(first, slice(None), orders[:d], orders[d:])
            return sum(  # pyright: ignore
                prod(map(comb, orders, own))
                * leibniz([first], own)
                * leibniz(rest, tuple(n - k for n, k in zip(orders, own, strict=True)))
                for own in product(*(range(n + 1) for n in orders))
            )

        return leibniz(self.parts, left + right)


class Tensor(Combination):
    def _factors(self) -> list[tuple[Evaluator, slice]]:
        ends = [0, *accumulate(part.domain.dimension for part in self.form.parts)]
        return list(zip(self.parts, map(slice, ends, ends[1:]), strict=True))

    def points(self, X: ArrayLike) -> Array:
        points = self.region.points(X)
        return np.hstack([part.points(points[:, axes]) for part, axes in self._factors()])

    def order(self, order: OrderLike, dimension: int, sections: bool = False) -> Order:
        """Each factor answers for its own coordinates, so mixed derivatives go further than pure ones."""
        index = multi_index(order, dimension)
        return sum(
            (part.order(index[axes], len(index[axes]), sections) for part, axes in self._factors()), ()
        )

    def _combine(self, piece: Piece, left: Order, right: Order) -> Array:
        return np.prod([piece(part, axes, left[axes], right[axes]) for part, axes in self._factors()], axis=0)


class Anchored(Reference):
    """G(x, z) - u(x) G(a, z) - G(x, a) u(z)' + u(x) (G(a, a) + I) u(z)', for cardinal functions u."""

    def __init__(self, kernel: Kernel, base: Evaluator) -> None:
        super().__init__(kernel)
        self.base = base
        self.anchors = np.array([[nearest(c) for c in anchor] for anchor in self.form.anchors])
        self.shifts = np.array([[leftover(c) for c in anchor] for anchor in self.form.anchors])

    def _block(self, X: Array, Z: Array, left: Order, right: Order) -> Array:
        plain = self.base._block(X, Z, left, right)
        (A, errors_of_A), (B, errors_of_B) = self._factors(X, left), self._factors(Z, right)
        B, errors_of_B = (np.roll(side, len(self.anchors), axis=1) for side in (B, errors_of_B))
        errors = 4 * EPSILON * np.abs(plain) + errors_of_A @ np.abs(B).T + np.abs(A) @ errors_of_B.T
        return self._repaired(plain + A @ B.T, errors, X, Z, left, right)

    def _factors(self, X: Array, order: Order) -> tuple[Array, Array]:
        """[u, h] with h = u (G(a, a) + I)/2 - G(x, a), so that the correction is u h' + h u'; and errors."""
        u, none = evaluate(self.form.cardinal, X, order), (0,) * len(order)

        def h(anchors: Array) -> tuple[Array, Array]:
            middle = (self.base._block(anchors, anchors, none, none) + np.eye(len(anchors))) / 2
            across = self.base._block(X, anchors, order, none)
            return u @ middle - across, np.abs(u) @ np.abs(middle) + np.abs(across)

        value, size = h(self.anchors)
        error = 2 * EPSILON * size
        if self.shifts.any():
            moved = self.anchors + np.sign(self.shifts) * np.abs(np.spacing(self.anchors))
            error += np.abs(h(moved)[0] - value)
        return np.c_[u, value], np.c_[2 * EPSILON * np.abs(u), error]
