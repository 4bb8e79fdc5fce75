"""Kernels that are a function of one number a pair of points, run through the compiled sweeps."""

from abc import abstractmethod
from collections.abc import Callable
from contextlib import nullcontext

import numpy as np

from . import loops
from .base import Evaluator
from .loops import DISTANCE, DOT, EXPONENTIAL, HEIGHT, SQUARED_DISTANCE, WIDTH, Recipe
from .region import Array, Order
from .resources import over_strips, serial_blas

MANY_COORDINATES = 24  # from here on, a matrix product finds distances faster than a loop
MANY_VECTORS = 8  # and from here on it applies a tile faster
PANEL = 256, 512  # the tile of a matrix product

Strip = Callable[[int, int, Array | None, Array], None]


class Fused(Evaluator):
    """G(x, z) = shape(metric(x, z))."""

    @property
    @abstractmethod
    def recipe(self) -> Recipe: ...

    @abstractmethod
    def _derivative(self, X: Array, Z: Array, left: Order, right: Order) -> Array:
        """`_block`, when some derivative is taken."""

    def _shape(self, u: Array) -> Array:
        """The kernel's values from those of its metric, which may be overwritten."""
        loops.shape(self.recipe, u.reshape(-1))
        return u

    def _metric(self, X: Array, Z: Array) -> Array:
        recipe, u = self.recipe, np.empty((len(X), len(Z)))
        loops.measure(recipe.metric, recipe.period, np.ascontiguousarray(X), Z.T.copy(), 0, u)
        return u

    def _block(self, X: Array, Z: Array, left: Order, right: Order) -> Array:
        if any(left + right):
            return self._derivative(X, Z, left, right)
        out = np.empty((len(X), len(Z)))
        self._sweep(X, Z, False, None, out, out.dtype)
        return out

    def _fill(self, out: Array, X: Array, Z: Array, left: Order, right: Order, lower: bool) -> None:
        if any(left + right):
            super()._fill(out, X, Z, left, right, lower)
        else:
            self._sweep(X, Z, lower, None, out, out.dtype)

    def _product(self, X: Array, Z: Array, v: Array, left: Order, dtype: np.dtype) -> Array:
        if any(left) or v.shape[1] > MANY_VECTORS:
            return super()._product(X, Z, v, left, dtype)
        out = np.zeros((v.shape[1], len(X)))
        self._sweep(X, Z, Z is X, v.T.copy(), out, dtype)
        return out.T

    def _sweep(self, X: Array, Z: Array, lower: bool, vt: Array | None, out: Array, dtype: np.dtype) -> None:
        """Store the matrix in `out`, or if there is a `vt`, add (G v)' to it."""
        wide = X.shape[1] >= MANY_COORDINATES
        if not wide and dtype == np.float32 and (single := self._in_single(X, Z, vt)):
            X, Z, vt = single
        strip = self._by_products(X, Z, lower, dtype) if wide else self._by_loops(X, Z, lower)
        shared = vt is None or not lower  # a mirrored product writes outside its own strip

        def task(start: int, stop: int) -> Array:
            target = out if shared else np.zeros_like(out)
            strip(start, stop, vt, target)
            return target

        with serial_blas() if wide else nullcontext():
            for part in over_strips(task, len(X), len(Z), 4 * HEIGHT if wide else HEIGHT):
                if not shared:
                    out += part

    def _in_single(self, X: Array, Z: Array, vt: Array | None) -> tuple[Array, Array, Array | None] | None:
        """The centred points and vt in float32, if the kernel is a Gaussian that they then give to 1e-6."""
        recipe, centre = self.recipe, Z[len(Z) // 2]
        if (recipe.metric, recipe.shape) != (SQUARED_DISTANCE, EXPONENTIAL) or len(X) * len(Z) < 2**16:
            return None
        A, B = (points - centre for points in (X, Z))
        reach = max(A.max(), -A.min(), B.max(), -B.min())
        sizes = (reach, recipe.b, 1.0 if vt is None else np.abs(vt).max())
        if -recipe.a * reach**2 > 30 or not all(1e-6 < size < 1e6 for size in sizes):
            return None
        return A.astype(np.float32), B.astype(np.float32), None if vt is None else vt.astype(np.float32)

    def _by_loops(self, X: Array, Z: Array, lower: bool) -> Strip:
        Zt = Z.T.copy()

        def strip(i: int, stop: int, vt: Array | None, out: Array) -> None:
            buffer = np.empty(HEIGHT * WIDTH, X.dtype)
            i, j = loops.sweep(self.recipe, X, Zt, buffer, i, 0, stop, lower, vt, out)
            while i < stop:
                tile = self._shape(self._metric(X[i : min(i + HEIGHT, stop)], Z[j : j + WIDTH]))
                _deliver(tile, i, j, vt, out, lower)
                i, j = loops.sweep(self.recipe, X, Zt, buffer, i, j + WIDTH, stop, lower, vt, out)

        return strip

    def _by_products(self, X: Array, Z: Array, lower: bool, dtype: np.dtype) -> Strip:
        metric = self.recipe.metric
        centre = 0.0 if metric == DOT else Z.mean(axis=0)
        A, aa = _centred(X, centre, dtype)
        B, bb = (A, aa) if Z is X else _centred(Z, centre, dtype)

        def strip(start: int, stop: int, vt: Array | None, out: Array) -> None:
            for i in range(start, stop, PANEL[0]):
                rows = slice(i, min(i + PANEL[0], stop))
                end = rows.stop if lower else len(Z)
                for j in range(0, min(end, len(Z)), PANEL[1]):
                    columns = slice(j, min(j + PANEL[1], end))
                    u = (A[rows] @ B[columns].T).astype(np.float64, copy=False)
                    if metric != DOT:
                        loops.distances_from_dots(u, aa[rows], bb[columns], X[rows], Z[columns])
                    if metric == DISTANCE:
                        np.sqrt(u, out=u)
                    _deliver(self._shape(u), i, j, vt, out, lower)

        return strip


def _centred(X: Array, centre: Array | float, dtype: np.dtype) -> tuple[Array, Array]:
    """X - centre, in `dtype` if its products are in that type's range, and its squared lengths."""
    A = X - centre
    squares = np.einsum("ij,ij->i", A, A)
    return (A.astype(dtype, copy=False) if 1e-20 < squares.max() < 1e20 else A), squares


def _deliver(tile: Array, i: int, j: int, vt: Array | None, out: Array, lower: bool) -> None:
    if vt is None:
        loops.store(tile, i, j, out)
    else:
        loops.multiply(tile, i, j, vt, out, lower)
