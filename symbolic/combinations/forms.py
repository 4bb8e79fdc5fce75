"""The structure of kernels that are made from other kernels."""

import operator
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from math import comb, prod
from typing import Any

import sympy as sp
from flint import arb, arb_mat

from ..balls import ball
from ..form import Form, Order, Point, Points
from ..formulas.forms import differentiate, pair
from ..kernel import Kernel
from ..powers import absolute_powers


def _entrywise(first: arb_mat, second: arb_mat) -> arb_mat:
    return arb_mat(first.nrows(), first.ncols(), list(map(operator.mul, first.entries(), second.entries())))


@dataclass(frozen=True)
class Combined(Form):
    parts: tuple[Kernel, ...]

    @property
    def smoothness(self) -> Any:
        return min(part.form.smoothness for part in self.parts)

    @property
    def isotropic(self) -> bool:
        return all(part.form.isotropic for part in self.parts)


@dataclass(frozen=True)
class SumForm(Combined):
    """The sum of weights[i] * parts[i]."""

    weights: tuple[sp.Expr, ...]

    def _weighted(self) -> Iterator[tuple[sp.Expr, Form]]:
        return zip(self.weights, (part.form for part in self.parts), strict=True)

    @property
    def expr(self) -> sp.Expr:
        return sp.Add(*(w * form.expr for w, form in self._weighted()))

    def value(self, p: Point, q: Point) -> sp.Expr:
        return sp.Add(*(w * form.value(p, q) for w, form in self._weighted()))

    def balls(self, X: Points, Z: Points, left: Order = None, right: Order = None) -> arb_mat:
        matrices = (form.balls(X, Z, left, right) * ball(w).real for w, form in self._weighted())
        return sum(matrices, arb_mat(len(X), len(Z)))

    def profile(self, r: arb, order: int = 0) -> arb:
        return sum((form.profile(r, order) * ball(w).real for w, form in self._weighted()), arb(0))


@dataclass(frozen=True)
class ProductForm(Combined):
    """The pointwise product of two parts. Derivatives follow Leibniz's rule."""

    @property
    def expr(self) -> sp.Expr:
        return sp.powsimp(sp.Mul(*(part.expr for part in self.parts)), combine="exp")

    def value(self, p: Point, q: Point) -> sp.Expr:
        return sp.Mul(*(part.form.value(p, q) for part in self.parts))

    def balls(self, X: Points, Z: Points, left: Order = None, right: Order = None) -> arb_mat:
        (first, second), d = (part.form for part in self.parts), self.parts[0].domain.dimension
        orders, total = (*(left or (0,) * d), *(right or (0,) * d)), arb_mat(len(X), len(Z))
        for some in product(*(range(n + 1) for n in orders)):
            rest = tuple(map(operator.sub, orders, some))
            term = _entrywise(first.balls(X, Z, some[:d], some[d:]), second.balls(X, Z, rest[:d], rest[d:]))
            total += term * prod(map(comb, orders, some))
        return total

    def profile(self, r: arb, order: int = 0) -> arb:
        first, second = (part.form for part in self.parts)
        terms = (
            comb(order, i) * first.profile(r, i) * second.profile(r, order - i) for i in range(order + 1)
        )
        return sum(terms, arb(0))


@dataclass(frozen=True)
class TensorForm(Combined):
    """The product of two parts, the first on the leading coordinates and the second on the rest."""

    @property
    def isotropic(self) -> bool:
        return False

    def _shares(self) -> list[tuple[Kernel, slice]]:
        first, second = self.parts
        return [(first, slice(first.domain.dimension)), (second, slice(first.domain.dimension, None))]

    @cached_property
    def expr(self) -> sp.Expr:  # pyright: ignore[reportIncompatibleMethodOverride]
        p, q = pair(sum(part.domain.dimension for part in self.parts))
        return absolute_powers(sp.Mul(*(part.form.value(p[own], q[own]) for part, own in self._shares())))

    def value(self, p: Point, q: Point) -> sp.Expr:
        return sp.Mul(*(part(p[own], q[own]) for part, own in self._shares()))

    def balls(self, X: Points, Z: Points, left: Order = None, right: Order = None) -> arb_mat:
        first, second = (
            part.form.balls(
                [p[own] for p in X], [q[own] for q in Z], left and left[own], right and right[own]
            )
            for part, own in self._shares()
        )
        return _entrywise(first, second)


@dataclass(frozen=True)
class Anchored(Form):
    """The base kernel less its interpolant at the anchors in each argument, plus the sum of u_i(p) u_i(q).

    The cardinal functions u_i span the base's null space, and u_i is 1 at anchor i and 0 at the others.
    """

    base: Kernel
    anchors: tuple[Point, ...]
    cardinal: tuple[sp.Expr, ...]

    @property
    def smoothness(self) -> Any:
        return self.base.form.smoothness

    @cached_property
    def expr(self) -> sp.Expr:  # pyright: ignore[reportIncompatibleMethodOverride]
        return absolute_powers(self.value(*pair(self.base.domain.dimension)))

    @cached_property
    def _middle(self) -> sp.Matrix:
        inner = [[self.base.form.value(a, b) for b in self.anchors] for a in self.anchors]
        return sp.Matrix(inner) + sp.eye(len(self.anchors))

    def value(self, p: Point, q: Point) -> sp.Expr:
        G, xs = self.base.form.value, self.base.domain.coordinates
        u, v = (sp.Matrix(self.cardinal).xreplace(dict(zip(xs, point, strict=True))) for point in (p, q))
        g, h = (sp.Matrix([G(point, a) for a in self.anchors]) for point in (p, q))
        return G(p, q) - u.dot(h) - v.dot(g) + sp.expand(u.dot(self._middle * v))

    def _cardinal(self, X: Points, order: Order) -> arb_mat:
        xs = self.base.domain.coordinates
        functions = [differentiate(u, xs, tuple(order or ())) for u in self.cardinal]
        entries = [ball(u, dict(zip(xs, p, strict=True))).real for p in X for u in functions]
        return arb_mat(len(X), len(functions), entries)

    def balls(self, X: Points, Z: Points, left: Order = None, right: Order = None) -> arb_mat:
        G, A = self.base.form.balls, [tuple(ball(c).real for c in a) for a in self.anchors]
        U, V = self._cardinal(X, left), self._cardinal(Z, right).transpose()
        return G(X, Z, left, right) - U * G(A, Z, None, right) + (U * G(A, A) + U - G(X, A, left)) * V
