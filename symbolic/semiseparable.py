"""Kernels on the line of the form basis(x) C basis(y)' for x <= y."""

from abc import abstractmethod

import sympy as sp
from flint import acb_mat, arb, arb_mat

from .balls import ball
from .domains import Circle, Domain
from .form import Form, Order, Points

__all__ = ["Semiseparable"]


class Semiseparable(Form):
    """G(x, y) = basis(x) @ matrix() @ basis(y).T for x <= y; on a circle, both taken in [0, period)."""

    domain: Domain
    breaks: tuple[sp.Expr, ...] = ()  # interior points, in order, where the basis is not analytic

    @abstractmethod
    def basis(self, point: arb, order: int = 0) -> acb_mat:
        """A row: the basis functions, or a derivative of them, at the current precision."""

    @abstractmethod
    def matrix(self) -> acb_mat: ...

    def balls(self, X: Points, Z: Points, left: Order = None, right: Order = None) -> arb_mat:
        if not (len(X) and len(Z)):
            return arb_mat(len(X), len(Z))
        xs, zs = ([self.reduced(arb(p[0])) for p in points] for points in (X, Z))
        U = acb_mat([self.basis(p, left[0] if left else 0).entries() for p in xs])
        same = X is Z and left == right
        V = (
            U if same else acb_mat([self.basis(p, right[0] if right else 0).entries() for p in zs])
        ).transpose()
        C = self.matrix()
        above = (U * C * V).real
        below = above.transpose() if same else (U * C.transpose() * V).real
        # Where a pair cannot be ordered, the branches meet.
        return arb_mat(
            [
                [
                    above[i, j] if p <= q else below[i, j] if q <= p else above[i, j].union(below[i, j])
                    for j, q in enumerate(zs)
                ]
                for i, p in enumerate(xs)
            ]
        )

    def reduced(self, point: arb) -> arb:
        if not isinstance(self.domain, Circle):
            return point
        period = ball(self.domain.period).real
        # Within rounding of a multiple of the period either side will do, since G is periodic.
        return point - period * (point / period).mid().floor()
