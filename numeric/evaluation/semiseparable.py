"""One-dimensional Green functions from their generators: matrices, and products in linear time."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import numpy as np
from flint import acb_mat, arb, ctx

from ...symbolic.kernel import Kernel
from .base import BLOCK
from .generators import Basis, Panel, panels
from .reference import Reference
from .region import Array, Order


class _Sorted:
    """Points of the line in ascending order, remembering their rows."""

    def __init__(self, points: Array) -> None:
        self.rows = np.argsort(points, kind="stable")
        self.points = points[self.rows]

    def within(self, panel: Panel) -> tuple[Array, Any]:
        """The panel's share of the points, and their rows."""
        part = slice(
            np.searchsorted(self.points, panel.points[0]),
            np.searchsorted(self.points, panel.points[-1], "right"),
        )
        return self.points[part], self.rows[part]


class Generated(Reference):
    def __init__(self, kernel: Kernel) -> None:
        super().__init__(kernel)
        # Solvers come back to the same points again and again.
        self._basis = lru_cache(2**14)(self._basis_at)

    @property
    def continuity(self) -> float:
        return 2 * self.smoothness  # the next derivative jumps on the diagonal

    def _block(self, X: Array, Z: Array, left: Order, right: Order) -> Array:
        out = np.empty((len(X), len(Z)))
        self._fill(out, X, Z, left, right, False)
        return out

    def _fill(self, out: Array, X: Array, Z: Array, left: Order, right: Order, lower: bool) -> None:
        x, z, above, below = self._branches(X, Z, left[0], right[0])
        _fill_branch(out, x, z, above, first=True)
        _fill_branch(out.T, z, x, below, first=False)

    def _product(self, X: Array, Z: Array, v: Array, left: Order, dtype: np.dtype) -> Array:
        x, z, above, below = self._branches(X, Z, left[0], 0)
        out = np.zeros((len(X), v.shape[1]))
        _add_branch(out, x, z, v, [(p, p.local, p.u, p.W, p.v) for p in reversed(above)], ahead=True)
        _add_branch(out, x, z, v, [(p, p.local.T, p.v, p.W.T, p.u) for p in below], ahead=False)
        return out

    def _diagonal(self, X: Array, left: Order, right: Order) -> Array:
        x, out = _Sorted(self.region.reduced(X[:, 0])), np.empty(len(X))
        for panel in self._panels(np.unique(x.points), left[0], right[0]):
            points, rows = x.within(panel)
            T = panel.weights(points)
            out[rows] = np.einsum("ij,ij->i", T @ panel.local, T)
        return out

    def _branches(self, X: Array, Z: Array, left: int, right: int) -> tuple[Any, ...]:
        """The sorted points, and the panels for x <= z and for z <= x."""
        x, z = _Sorted(self.region.reduced(X[:, 0])), _Sorted(self.region.reduced(Z[:, 0]))
        points = np.union1d(x.points, z.points)
        above = self._panels(points, left, right)
        return x, z, above, above if left == right else self._panels(points, right, left)

    def _basis_at(self, point: tuple[Any, Any], order: int, bits: int) -> list[Any]:
        return self.form.basis(arb(point), order).entries()

    def _panels(self, points: Array, first: int, second: int) -> list[Panel]:
        """For derivatives of these orders in the smaller and the larger of two points."""

        def basis(order: int) -> Basis:
            return lambda nodes: acb_mat([self._basis(node.man_exp(), order, ctx.prec) for node in nodes])

        return panels(points, basis(first), self.form.matrix, basis(second))


def _chunks(count: int, other: int) -> Iterator[slice]:
    step = max(1, BLOCK // max(other, 1))
    return (slice(j, j + step) for j in range(0, count, step))


def _fill_branch(out: Array, x: _Sorted, z: _Sorted, along: list[Panel], first: bool) -> None:
    """The entries with x <= z. The `first` of the two branches may write beyond them."""
    U = np.zeros((0, len(along[0].W)), complex)  # u of the rows so far, carried to this panel
    for panel in along:
        (xs, rows), (zs, columns) = x.within(panel), z.within(panel)
        Tx, Tz = panel.weights(xs), panel.weights(zs)
        near, V = Tx @ panel.local, (Tz @ panel.v).conj()
        for part in _chunks(len(zs), len(U) + len(xs)):
            out[np.ix_(x.rows[: len(U)], columns[part])] = U.view(float) @ V[part].view(float).T
            block, index = near @ Tz[part].T, np.ix_(rows, columns[part])
            out[index] = block if first else np.where(np.less.outer(xs, zs[part]), block, out[index])
        U = np.vstack([U @ panel.W, Tx @ panel.u])


def _add_branch(out: Array, x: _Sorted, z: _Sorted, v: Array, steps: list[Any], ahead: bool) -> None:
    """Add the terms of G v with z >= x if `ahead`, else those with z < x, in linear time."""
    state = np.zeros((len(steps[0][3]), v.shape[1]))
    for panel, local, read, carry, write in steps:
        (xs, rows), (zs, columns) = x.within(panel), z.within(panel)
        Tx, Tz = panel.weights(xs), panel.weights(zs)
        out[rows] += Tx @ (read @ state).real
        state = carry @ state + write.T @ (Tz.T @ v[columns])
        near, before = Tx @ local, np.searchsorted(zs, xs)
        for k in range(v.shape[1]):
            terms, zero = Tz * v[columns, k : k + 1], np.zeros((1, len(local)))
            sums = np.r_[zero, terms[::-1]].cumsum(0)[::-1] if ahead else np.r_[zero, terms].cumsum(0)
            out[rows, k] += np.einsum("ij,ij->i", near, sums[before])
