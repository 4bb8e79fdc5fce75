"""Kernels b(x) M b(z)' for x <= z, through generators that cannot cancel.

The basis b may overflow, and the product may cancel to any number of digits. So the sorted points are cut
into panels, and in ball arithmetic b is made orthonormal on all the points so far: with R_p the Cholesky
factor of its Gram matrix up to panel p, for x in panel p and z in a later panel q,

    G(x, z) = u(x) W_(p+1) ... W_(q-1) v(z)',   u = b / R_p,   W_p = R_(p-1) / R_p,   v' = R_(q-1) M b'.

u and W have norm at most 1, and v has that of a column of G, so they can be rounded. Within a panel G
itself is kept. A panel of many points is represented by Chebyshev nodes if they resolve all of these.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from flint import acb_mat, arb, ctx

from ...symbolic.kernel import Kernel
from . import chebyshev
from .base import BLOCK
from .chebyshev import FEW, MANY
from .reference import Reference
from .region import Array, Order
from .rounding import TIGHT, cholesky, midpoints, precisions, radii

GROWTH = 16  # how far the branch for x <= z may rise on the other side of the diagonal


@dataclass(frozen=True)
class Panel:
    """G between the nodes, and u, v and W. The first panel has no v, and the last no u."""

    points: Array
    local: Array
    u: Any
    v: Any
    W: Any

    def weights(self, x: Array) -> Array:
        """The matrix from values at the nodes to values at x."""
        if len(self.points) <= FEW:
            return np.equal.outer(x, self.points).astype(float)
        return chebyshev.weights(x, self.points[0], self.points[-1])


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
        for bits in precisions():
            with ctx.workprec(bits):
                if panels := self._sweep(points, first, second, bits):
                    return panels
        raise AssertionError("precisions() ends by raising")

    def _sweep(self, points: Array, first: int, second: int, bits: int) -> list[Panel] | None:
        """The panels, or None if this precision is too low."""
        M = self.form.matrix()
        q = M.nrows()
        R, blur = acb_mat(q, q), acb_mat(q, q)
        panels, pending, largest = [], [(0, len(points))], 1e-290
        while pending:
            start, stop = pending.pop()
            own, interpolated = points[start:stop], stop - start > FEW
            if len(own) > MANY:
                pending += reversed(chebyshev.bisect(points, start, stop))
                continue
            nodes = chebyshev.panel(own) if interpolated else list(map(arb, own))
            rows = {
                order: acb_mat([self._basis(node.man_exp(), order, bits) for node in nodes])
                for order in {first, second}
            }
            B, right = rows[first], M * rows[second].transpose()
            local, v = (B * right).real, (R * right).transpose()
            C, V = midpoints(local), midpoints(v)
            scale = np.abs(np.triu(C)).max()
            if interpolated and not (
                np.abs(C).max() <= GROWTH * scale
                and chebyshev.resolved(np.c_[C, C.T], np.abs(C).max())
                and chebyshev.resolved(V, max(scale, np.abs(V).max()))
            ):
                pending += reversed(chebyshev.bisect(points, start, stop))
                continue
            used = np.triu(np.ones(C.shape, bool)) | interpolated
            largest = max(largest, scale)
            if not (
                radii(local)[used].max() <= TIGHT * largest
                and radii(v).max() <= TIGHT * max(largest, np.abs(V).max())
                and np.abs(midpoints(blur * right)).max() <= largest
            ):
                return None
            U, W = np.zeros_like(V), np.zeros((q, q))
            if pending:
                gram = R.conjugate().transpose() * R + B.conjugate().transpose() * B
                factor, inverse, slack = cholesky(gram, bits)
                u, w = B * inverse, R * inverse
                if not max(radii(u).max(), radii(w).max()) <= TIGHT:
                    return None
                U, W = midpoints(u), midpoints(w)
                if interpolated and not chebyshev.resolved(U, 1.0):
                    pending += reversed(chebyshev.bisect(points, start, stop))
                    continue
                R = factor
                for k in range(q):  # what the slack adds to v
                    blur[k, k] += slack[k].sqrt()
            panels.append(Panel(own, np.where(used, C, 0.0), U, V, W))
        return panels


def _chunks(count: int, other: int) -> Iterator[slice]:
    step = max(1, BLOCK // max(other, 1))
    return (slice(j, j + step) for j in range(0, count, step))


def _fill_branch(out: Array, x: _Sorted, z: _Sorted, panels: list[Panel], first: bool) -> None:
    """The entries with x <= z. The `first` of the two branches may write beyond them."""
    U = np.zeros((0, len(panels[0].W)), complex)  # u of the rows so far, carried to this panel
    for panel in panels:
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
