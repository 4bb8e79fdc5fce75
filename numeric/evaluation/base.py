"""What every kernel offers as array functions. A subclass owes one method, `_block`."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from .loops import mirror
from .region import Array, InputError, Order, Region
from .resources import over_strips, require_memory

BLOCK = 2**20  # entries held at once by the plain routes

OrderLike = int | Sequence[int] | None


class NullBasis(ABC):
    """A basis of the null space: `basis(Z, order)` is (m, p), one column a function.

    `basis(Z) @ d` is the combination of `kernel.null_space` with coefficients `to_symbolic @ d`.
    """

    to_symbolic: Array

    @abstractmethod
    def __call__(self, Z: Array, order: OrderLike = None) -> Array: ...


class NoNullSpace(NullBasis):
    to_symbolic = np.zeros((0, 0))

    def __call__(self, Z: Array, order: OrderLike = None) -> Array:
        return np.zeros((len(Z), 0))


class Constant(NullBasis):
    to_symbolic = np.ones((1, 1))

    def __call__(self, Z: Array, order: OrderLike = None) -> Array:
        return np.full((len(Z), 1), float(not np.any(order)))


def multi_index(order: OrderLike, dimension: int) -> Order:
    """`order` as one count of derivatives for each coordinate."""
    if order is None:
        return (0,) * dimension
    counts = np.atleast_1d(order)
    if counts.dtype.kind not in "iu" or (counts < 0).any():
        raise InputError(f"the order of a derivative is made of whole numbers >= 0, not {order!r}")
    if np.ndim(order) == 0 and order == 0:
        return (0,) * dimension
    if counts.shape != (dimension,):
        example = (1,) + (0,) * (dimension - 1)
        raise InputError(f"the order needs one count for each coordinate, such as {example}, not {order!r}")
    return tuple(counts.tolist())


class Evaluator(ABC):
    """A kernel G as float64 array functions.

    `left` and `right` are multi-indices of derivatives in G's first and second argument.
    """

    region: Region = Region()
    smoothness: float = np.inf
    null_space: tuple[Any, ...] = ()

    def points(self, X: ArrayLike) -> Array:
        """X as a contiguous (n, d) float64 array of points of the domain. X itself is never changed."""
        return self.region.points(X)

    @property
    def continuity(self) -> float:
        """The order up to which sections G(., z), and so fitted functions, have continuous derivatives.

        They are smoother than a general function of finite norm, which has `smoothness` derivatives.
        """
        return self.smoothness

    def order(self, order: OrderLike, dimension: int, sections: bool = False) -> Order:
        """`order` as a multi-index, refused past the smoothness, or for `sections` past the continuity."""
        index = multi_index(order, dimension)
        n = sum(index)
        if n and n > self.smoothness and not (sections and n <= self.continuity):
            what = "fitted functions" if sections else "its functions"
            raise InputError(
                f"a derivative of order {n} is past the kernel's smoothness: {what} have derivatives "
                f"up to order {self.continuity if sections else self.smoothness:g}"
            )
        return index

    def matrix(
        self,
        X: ArrayLike,
        Z: ArrayLike | None = None,
        left: OrderLike = None,
        right: OrderLike = None,
        dtype: DTypeLike = np.float64,
        *,
        lower: bool = False,
    ) -> Array:
        """The C-ordered matrix G(x_i, z_j), with Z = X if it is left out.

        With `lower`, only the entries j <= i are sure to be filled; the others are finite.
        A float32 matrix is right to about 1e-6 of its largest entry.
        """
        X, Z, left, right = self.arguments(X, Z, left, right)
        n, m = len(X), len(Z)
        require_memory(n * m * np.dtype(dtype).itemsize, f"a {n:,} by {m:,} kernel matrix")
        out = (np.zeros if lower else np.empty)((n, m), dtype)
        mirrors = Z is X and left == right and (any(left) or self._mirrors(X.shape[1]))
        if out.size:
            self._fill(out, X, Z, left, right, lower or mirrors)
            if mirrors and not lower:
                list(over_strips(lambda rows: mirror(out, rows.start, rows.stop), n, n // 4, 32))
        return out

    def product(
        self,
        X: ArrayLike,
        Z: ArrayLike | None,
        v: ArrayLike,
        left: OrderLike = None,
        dtype: DTypeLike = np.float64,
    ) -> Array:
        """`matrix(X, Z, left) @ v` in bounded memory, for v of shape (m,) or (m, k).

        Z = None (or X itself) halves the work. The result is float64; `dtype=float32` allows entries
        of that accuracy where it is faster. `left` may go up to the kernel's `continuity`.
        """
        X, Z, _, _ = self.arguments(X, Z, None, None)
        left = self.order(left, X.shape[1], sections=True)
        v = np.asarray(v, np.float64)
        if v.ndim not in (1, 2) or len(v) != len(Z):
            raise InputError(f"expected coefficients of shape ({len(Z)},) or ({len(Z)}, k), got {v.shape}")
        shape = (len(X), *v.shape[1:])
        if not (len(X) and v.size):
            return np.zeros(shape)
        return self._product(X, Z, v.reshape(len(Z), -1), left, np.dtype(dtype)).reshape(shape)

    def diagonal(self, X: ArrayLike, order: OrderLike = None) -> Array:
        """G(x_i, x_i), with the derivative `order` taken in both arguments."""
        X = self.points(X)
        index = self.order(order, X.shape[1])
        return self._diagonal(X, index, index) if len(X) else np.zeros(0)

    def feature_count(self, dimension: int) -> float:
        """The number of `features`; infinite if they are not known."""
        return np.inf

    def features(self, X: Array, order: Order) -> Array:
        """F, or its derivative, at valid points, where G(x, z) = F(x) . F(z)."""
        raise NotImplementedError

    def null_basis(self, X: ArrayLike, intercept: bool = False) -> NullBasis:
        """A basis of the null space that is well conditioned on the box around X.

        So `basis(X)` has nearly dependent columns only if X does not determine the null space.
        With `intercept`, the function 1 is added at the end of the null space.
        """
        if not self.null_space:
            return Constant() if intercept else NoNullSpace()
        from .null_space import conditioned_basis

        return conditioned_basis(self.null_space, self.region, self.points(X), intercept)

    def arguments(
        self, X: ArrayLike, Z: ArrayLike | None, left: OrderLike, right: OrderLike
    ) -> tuple[Array, Array, Order, Order]:
        rows = self.points(X)
        columns = rows if Z is None or Z is X else self.points(Z)
        d = rows.shape[1]
        if columns.shape[1] != d:
            raise InputError(f"X has {d} coordinates a point, but Z has {columns.shape[1]}")
        return rows, columns, self.order(left, d), self.order(right, d)

    @abstractmethod
    def _block(self, X: Array, Z: Array, left: Order, right: Order) -> Array:
        """The matrix on valid points, of a size at which temporaries do no harm."""

    def _mirrors(self, dimension: int) -> bool:
        """Whether copying an entry of a symmetric matrix costs less than computing it."""
        return True

    def _fill(self, out: Array, X: Array, Z: Array, left: Order, right: Order, lower: bool) -> None:
        for rows, columns in _tiles(len(X), len(Z), lower):
            out[rows, columns] = self._block(X[rows], Z[columns], left, right)

    def _product(self, X: Array, Z: Array, v: Array, left: Order, dtype: np.dtype) -> Array:
        out = np.zeros((len(X), v.shape[1]))
        for rows, columns in _tiles(len(X), len(Z), False):
            out[rows] += self._block(X[rows], Z[columns], left, (0,) * len(left)) @ v[columns]
        return out

    def _diagonal(self, X: Array, left: Order, right: Order) -> Array:
        groups = np.array_split(X, -(-len(X) // 64))
        return np.concatenate([np.diag(self._block(group, group, left, right)) for group in groups])


def _tiles(n: int, m: int, lower: bool) -> list[tuple[slice, slice]]:
    """Tiles of about BLOCK entries, as square as they can be, that cover the matrix or its lower half."""
    width = min(m, max(int(BLOCK**0.5), BLOCK // n))
    height = BLOCK // width
    return [
        (slice(i, i + height), slice(j, j + width))
        for i in range(0, n, height)
        for j in range(0, min(m, i + height) if lower else m, width)
    ]
