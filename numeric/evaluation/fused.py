"""Kernels that are a function of one number a pair of points, run through the compiled sweeps."""

from abc import abstractmethod
from collections.abc import Callable
from functools import partial

import numpy as np

from . import loops
from .base import Evaluator
from .loops import EXPONENTIAL, NO_AXIS, TABLE, Recipe
from .region import Array, Order
from .resources import over_strips
from .tiles import HEIGHT, ROW_BYTES

MANY_VECTORS = 8  # from here on, a matrix product applies a block faster
PANEL_BYTES = 2**14
CACHED_BYTES = 2**19  # of the points along one panel, which every row of a strip reads again


class Fused(Evaluator):
    """G(x, z) = shape(metric(x, z))."""

    has_gradient = False  # as a recipe

    @abstractmethod
    def recipe(self, axis: int = NO_AXIS) -> Recipe:
        """That of G, or of its derivative in x along an axis."""

    @abstractmethod
    def _derivative(self, X: Array, Z: Array, left: Order, right: Order) -> Array:
        """`_block`, when some derivative is taken."""

    def _tabulate(self, u: Array, axis: int) -> Array:
        """The values of a tabulated shape at arguments that its table may not cover yet."""
        raise NotImplementedError

    def _metric(self, X: Array, Z: Array, metric: int) -> Array:
        out, plain = np.empty((len(X), len(Z))), Recipe(metric, period=self.region.period or (0.0, 0.0))
        self._sweep(X, Z, False, None, out, lambda: plain)
        return out

    def _mirrors(self, dimension: int) -> bool:
        return dimension > 16 or self.recipe().shape == TABLE

    def _block(self, X: Array, Z: Array, left: Order, right: Order) -> Array:
        if any(left + right):
            return self._derivative(X, Z, left, right)
        out = np.empty((len(X), len(Z)))
        self._sweep(X, Z, False, None, out, self.recipe)
        return out

    def _fill(self, out: Array, X: Array, Z: Array, left: Order, right: Order, lower: bool) -> None:
        if any(left + right):
            super()._fill(out, X, Z, left, right, lower)
        else:
            self._sweep(*self._rounded(X, Z, out.dtype), lower, None, out, self.recipe)

    def _product(self, X: Array, Z: Array, v: Array, left: Order, dtype: np.dtype) -> Array:
        if sum(left) > self.has_gradient or v.shape[1] > MANY_VECTORS:
            return super()._product(X, Z, v, left, dtype)
        A, B = self._rounded(X, Z, dtype)
        unit = 2.0 ** np.frexp(np.abs(v).max())[1] if B.dtype == np.float32 else 1.0
        vt, out = np.zeros((v.shape[1], len(Z) + ROW_BYTES), B.dtype), np.zeros((v.shape[1], len(X) + HEIGHT))
        vt[:, : len(Z)] = v.T / unit
        axis = left.index(1) if any(left) else NO_AXIS
        self._sweep(A, B, Z is X and not any(left), vt, out, partial(self.recipe, axis))
        return unit * out[:, : len(X)].T

    def _rounded(self, X: Array, Z: Array, dtype: np.dtype) -> tuple[Array, Array]:
        """The points; centred and in float32 if that is allowed, and gives a Gaussian to 1e-6."""
        recipe, centre = self.recipe(), Z[len(Z) // 2]
        if dtype != np.float32 or recipe.shape != EXPONENTIAL or len(X) * len(Z) < 2**17:
            return X, Z
        A = X - centre
        B = A if Z is X else Z - centre
        reach = max(A.max(), -A.min(), B.max(), -B.min())
        if -recipe.a * reach**2 > 30 or not all(1e-6 < size < 1e6 for size in (reach, recipe.b)):
            return X, Z
        return A.astype(np.float32), B.astype(np.float32)

    def _sweep(
        self, X: Array, Z: Array, lower: bool, vt: Array | None, out: Array, recipe: Callable[[], Recipe]
    ) -> None:
        """Store the matrix in `out`, or if there is a `vt`, add (G v)' to it. A recipe's table may grow."""
        rows, columns = np.concatenate([X, X[[-1] * (HEIGHT - 1)]]), loops.packed(np.ascontiguousarray(Z))
        width = columns.shape[2] * min(
            PANEL_BYTES // (HEIGHT * ROW_BYTES), CACHED_BYTES // columns[0].nbytes + 1
        )
        shared = vt is None or not lower  # a mirrored product writes outside its own strip

        def strip(own: slice) -> Array:
            target = out if shared else np.zeros_like(out)
            buffer, at = loops.aligned(HEIGHT * width, columns), (own.start, 0)
            while True:
                arguments = rows, columns, buffer, (own.start, own.stop), at, lower, vt, target
                i, j, count = loops.sweep(now := recipe(), *arguments)
                if not count:
                    return target
                along = Z[np.minimum(np.arange(j, j + count), len(Z) - 1)]
                panel = self._tabulate(self._metric(rows[i : i + HEIGHT], along, now.metric), now.axis)
                loops.slope(now.axis, rows, i, loops.packed(along), panel)
                loops.deliver(panel, i, j, vt, target, lower)
                at = i + HEIGHT, j

        cost = 1 + X.shape[1] // 16
        for part in over_strips(strip, len(X), len(Z) * cost, HEIGHT):
            if not shared:
                out += part
