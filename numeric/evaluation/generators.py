"""Generators that cannot cancel, for a kernel that is b(x) M b(z)' when x <= z.

The basis b may overflow, and the product may cancel to any number of digits. So the sorted points are cut
into panels, and in ball arithmetic b is made orthonormal on all the points so far: with R_p the Cholesky
factor of its Gram matrix up to panel p, for x in panel p and z in a later panel q,

    G(x, z) = u(x) W_(p+1) ... W_(q-1) v(z)',   u = b / R_p,   W_p = R_(p-1) / R_p,   v' = R_(q-1) M b'.

u and W have norm at most 1, and v has that of a column of G, so they can be rounded. Within a panel G
itself is kept. A panel of many points is represented by Chebyshev nodes if they resolve all of these.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from flint import acb_mat, arb, arb_mat, ctx

from . import chebyshev
from .chebyshev import FEW, MANY, resolved
from .region import Array
from .rounding import TIGHT, cholesky, midpoints, precisions, radii

GROWTH = 16  # how far the branch for x <= z may rise on the other side of the diagonal

Basis = Callable[[list[arb]], acb_mat]  # b, or a derivative of it: one row a point, at the current precision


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


def panels(points: Array, smaller: Basis, matrix: Callable[[], acb_mat], larger: Basis) -> list[Panel]:
    """Panels that cover the sorted, distinct points, for the kernel smaller(x) matrix larger(z)'."""
    for bits in precisions():
        with ctx.workprec(bits), suppress(_Imprecise):
            sweep, found, pending = _Sweep(smaller, matrix, larger), [], [(0, len(points))]
            while pending:
                start, stop = pending.pop()
                if stop - start <= MANY and (panel := sweep.advance(points[start:stop], last=not pending)):
                    found.append(panel)
                else:
                    pending += reversed(chebyshev.bisect(points, start, stop))
            return found
    raise AssertionError("precisions() ends by raising")


class _Imprecise(Exception):
    """The sweep must start again with more bits."""


class _Sweep:
    """The state carried from left to right."""

    def __init__(self, smaller: Basis, matrix: Callable[[], acb_mat], larger: Basis) -> None:
        self.smaller, self.matrix, self.larger = smaller, matrix, larger
        self.M, self.finer = matrix(), precisions(2 * ctx.prec)
        q = self.M.nrows()
        self.R, self.blur = acb_mat(q, q), acb_mat(q, q)  # blur: what the factor's slack adds to v
        self.largest = 1e-290  # of G so far

    def advance(self, points: Array, last: bool) -> Panel | None:
        """The next panel, or None if it is too long to be resolved."""
        interpolated = len(points) > FEW
        nodes = chebyshev.panel(points) if interpolated else list(map(arb, points))
        B, used = self.smaller(nodes), np.triu(np.ones((len(nodes), len(nodes)), bool)) | interpolated
        C, V = self._values(B, self.larger(nodes).transpose(), used)
        scale = np.abs(np.triu(C)).max()
        if interpolated and not (
            np.abs(C).max() <= GROWTH * scale
            and resolved(np.c_[C, C.T], np.abs(C).max())
            and resolved(V, max(scale, np.abs(V).max()))
        ):
            return None
        self.largest = max(self.largest, scale)
        if last:
            return Panel(points, C, np.zeros_like(V), V, np.zeros((V.shape[1],) * 2))
        gram = self.R.conjugate().transpose() * self.R + B.conjugate().transpose() * B
        factor, inverse, slack = cholesky(gram, ctx.prec)
        u, W = B * inverse, self.R * inverse
        if not max(radii(u).max(), radii(W).max()) <= TIGHT:
            raise _Imprecise
        if interpolated and not resolved(midpoints(u), 1.0):
            return None
        self.R = factor
        for k, amount in enumerate(slack):
            self.blur[k, k] += amount.sqrt()
        return Panel(points, C, midpoints(u), V, midpoints(W))

    def _values(self, B: acb_mat, columns: acb_mat, used: Any) -> tuple[Array, Any]:
        """G on the `used` pairs of nodes, and v, both right to rounding."""

        def balls(M: acb_mat) -> tuple[arb_mat, acb_mat]:
            return (B * (M * columns)).real, (self.R * (M * columns)).transpose()

        def spread(local: arb_mat, v: acb_mat) -> Array:
            return np.array([radii(local)[used].max(), radii(v).max()])

        while True:
            local, v = balls(self.M)
            C, V, errors = np.where(used, midpoints(local), 0.0), midpoints(v), spread(local, v)
            size = max(self.largest, np.abs(C).max())
            loose = ~(errors <= TIGHT * np.array([size, max(size, np.abs(V).max())]))
            if not loose.any():
                break
            if not (errors > 16 * spread(*balls(self.M.mid())))[loose].any():
                raise _Imprecise
            # M is to blame, and refining it alone spares the special functions at every point.
            with ctx.workprec(next(self.finer)):
                self.M = self.matrix()
        if not np.abs(midpoints(self.blur * (self.M * columns))).max() <= size:
            raise _Imprecise
        return C, V
