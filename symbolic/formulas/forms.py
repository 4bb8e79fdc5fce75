"""The structure of a kernel that was given as a formula. On the diagonal a formula means its limit."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from typing import Any

import flint
import sympy as sp

from .. import symbols
from ..balls import KINKS, ball, midpoint
from ..calculus.limits import diagonal_limit, even_smoothness, is_finite, limit, step
from ..calculus.pieces import breaks, ordered
from ..form import Form, Order, Point, Points
from ..powers import in_x_and_y, substituted
from ..symbols import coordinates, dot, r, sample, t, x, y
from .isotropic import Isotropic, checked_orders


@cache
def pair(dimension: int) -> tuple[tuple[sp.Symbol, ...], tuple[sp.Symbol, ...]]:
    """The coordinates of the two points: x and y, or x1..xd and y1..yd."""
    if dimension == 1:
        return (x,), (y,)
    return tuple(coordinates(dimension)), tuple(sp.Symbol(f"y{i + 1}", real=True) for i in range(dimension))


def distance(p: Point, q: Point) -> sp.Expr:
    """|p - q|."""
    return (
        sp.Abs(p[0] - q[0]) if len(p) == 1 else sp.sqrt(sum((a - b) ** 2 for a, b in zip(p, q, strict=True)))
    )


def scalar_product(p: Point, q: Point) -> sp.Expr:
    """p . q."""
    return sp.Add(*(a * b for a, b in zip(p, q, strict=True)))


def _at(formula: sp.Expr, values: symbols.Values) -> sp.Expr:
    """The exact value; nan at a pole for which SymPy raises."""
    try:
        return substituted(formula, values)
    except (TypeError, ValueError):
        return sp.nan


@lru_cache(maxsize=1024)
def differentiate(expr: sp.Expr, variables: tuple[sp.Symbol, ...], orders: tuple[int, ...]) -> sp.Expr:
    """The derivative of each analytic piece of `expr`."""
    if not any(orders):
        return expr
    i = next(i for i, n in enumerate(orders) if n)
    lower = differentiate(expr, variables, (*orders[:i], orders[i] - 1, *orders[i + 1 :]))
    return lower.diff(variables[i]).replace(sp.DiracDelta, lambda *_: 0)


@dataclass(frozen=True)
class Radial(Isotropic):
    """k(p, q) = formula(r), where r = |p - q|. `known` is the smoothness, if the caller knows it."""

    formula: sp.Expr
    dimension: int = 1
    known: Any = None

    @property
    def expr(self) -> sp.Expr:
        return in_x_and_y(self.formula) if self.dimension == 1 else self.formula

    @cached_property
    def smoothness(self) -> Any:  # pyright: ignore[reportIncompatibleMethodOverride]
        return even_smoothness(self.formula.subs(r, step)) if self.known is None else self.known

    @cached_property
    def breaks(self) -> tuple[sp.Expr, ...]:
        """The radii at which the formula passes from one piece to another."""
        return tuple(breaks(self.formula, r, sp.S.Zero, sp.oo, sample(self.formula, r)))

    def at_zero(self, order: int = 0) -> sp.Expr:
        """The profile's derivative at r = 0, from the right."""
        return diagonal_limit(differentiate(self.formula, (r,), (order,)).subs(r, step))

    def value(self, p: Point, q: Point) -> sp.Expr:
        return self.at(distance(p, q))

    def at(self, radius: sp.Expr) -> sp.Expr:
        """The exact value at a distance."""
        if radius.is_zero:
            return self.at_zero()
        value = _at(self.formula, {r: radius})
        if radius.is_number and not is_finite(value):
            return limit(self.formula.subs(r, radius + step))
        if radius.is_zero is None and not radius.is_number and self.formula.subs(r, 0) != self.at_zero():
            return sp.Piecewise((self.at_zero(), sp.Eq(radius, 0)), (value, True))
        return value

    def profile(self, r: flint.arb, order: int = 0) -> flint.arb:
        formula = differentiate(self.formula, (symbols.r,), (order,))
        if r > 0:
            return ball(formula, {symbols.r: r}).real
        centre = ball(self.at_zero(order)).real
        if r.is_zero():
            return centre
        # A ball around 0: the profile is monotone this close, and the extra bits pay for poles that cancel.
        with flint.ctx.workprec(flint.ctx.prec * (order + 8)):
            edge = ball(formula, {symbols.r: abs(r).upper()}).real
        return centre.union(edge)


@dataclass(frozen=True)
class Zonal(Radial):
    """A function of t = cos(angle) on the sphere, kept as a function of the chord r = sqrt(2 - 2 t)."""

    cosine: sp.Expr = t

    @classmethod
    def of(cls, expr: sp.Expr, known: Any = None) -> "Zonal":
        """The form of a formula in t."""
        chordal = expr.subs(t, 1 - r**2 / 2).subs(sp.acos(1 - r**2 / 2), 2 * sp.asin(r / 2))
        return cls(chordal, 3, known, expr)

    @property
    def expr(self) -> sp.Expr:
        return self.cosine

    def value(self, p: Point, q: Point) -> sp.Expr:
        cosine = sp.expand(scalar_product(p, q))
        if cosine == 1:
            return self.at_zero()
        value = self.cosine.subs(t, cosine)
        return value if is_finite(value) else limit(self.cosine.subs(t, cosine + step))


@dataclass(frozen=True)
class Periodic(Radial):
    """k(x, y) = formula(r) on the circle, where r = (x - y) mod period."""

    period: sp.Expr = sp.S.One

    @property
    def expr(self) -> sp.Expr:
        return self.formula

    def value(self, p: Point, q: Point) -> sp.Expr:
        return self.at(sp.Mod(p[0] - q[0], self.period))

    def derivative(self, z: list[flint.arb], order: tuple[int, ...]) -> flint.arb:
        # The kernel is even, so the shorter way round serves, and the seam is only ever met at 0.
        period = ball(self.period).real
        turns = (z[0] / period + 0.5).mid().floor()
        return super().derivative([z[0] - turns * period], order)


@dataclass(frozen=True)
class TwoPoint(Form):
    """A formula in the coordinates of both points. In one dimension it holds for x <= y.

    With a period, x and y are first reduced to [0, period).
    """

    formula: sp.Expr
    dimension: int = 1
    period: sp.Expr | None = None

    @property
    def isotropic(self) -> bool:
        return False

    @property
    def left(self) -> tuple[sp.Symbol, ...]:
        return pair(self.dimension)[0]

    @property
    def right(self) -> tuple[sp.Symbol, ...]:
        return pair(self.dimension)[1]

    @cached_property
    def ordered(self) -> bool:
        """Whether the formula needs x <= y."""
        return self.dimension == 1 and self.formula != self.formula.xreplace({x: y, y: x})

    @cached_property
    def expr(self) -> sp.Expr:  # pyright: ignore[reportIncompatibleMethodOverride]
        if not self.ordered:
            return self.formula
        gap = sp.Dummy(nonnegative=True)
        marked = self.formula.subs(y - x, gap)
        if marked.has(x, y) and marked == marked.xreplace({x: y, y: x}):
            return marked.subs(gap, sp.Abs(x - y))
        return marked.xreplace({x: sp.Min(x, y), y: sp.Max(x, y), gap: sp.Abs(x - y)})

    @cached_property
    def smoothness(self) -> Any:  # pyright: ignore[reportIncompatibleMethodOverride]
        formula = ordered(self.formula, x, y) if self.dimension == 1 else self.formula
        if formula.has(*KINKS) or self.period is not None and not _is_periodic(formula, self.period):
            return 0
        centre = [sp.Rational(3 + i, 7 + 4 * i) for i in range(self.dimension)]
        way = [step * (i + 1) for i in range(self.dimension)]
        across = {p: c - h for p, c, h in zip(self.left, centre, way, strict=True)}
        across |= {q: c + h for q, c, h in zip(self.right, centre, way, strict=True)}
        return even_smoothness(formula.xreplace(across))

    def _meeting(self, formula: sp.Expr, at: Point) -> sp.Expr:
        """The limit of `formula` as the second point falls to the first."""
        return diagonal_limit(formula.xreplace(self.bind(at, (at[0] + step, *at[1:]))))

    def bind(self, p: Any, q: Any) -> dict[sp.Symbol, Any]:
        """The two points, as values of the symbols."""
        return dict(zip(self.left + self.right, (*p, *q), strict=True))

    def value(self, p: Point, q: Point) -> sp.Expr:
        if self.period is not None:
            p, q = (sp.Mod(p[0], self.period),), (sp.Mod(q[0], self.period),)
        if self.ordered:
            p, q = (sp.Min(p[0], q[0]),), (sp.Max(p[0], q[0]),)
        value = _at(self.formula, self.bind(p, q))
        if is_finite(value):
            return value
        if p == q:
            return self._meeting(self.formula, p)
        return diagonal_limit(self.formula.xreplace(self.bind([c + step for c in p], [c + step for c in q])))

    def balls(self, X: Points, Z: Points, left: Order = None, right: Order = None) -> flint.arb_mat:
        left, right = checked_orders(self, left, right, self.dimension)
        if self.period is not None:
            period = ball(self.period).real
            X, Z = ([(p[0] - (p[0] / period).mid().floor() * period,) for p in side] for side in (X, Z))
        entries = [
            self._ball(q, p, right + left) if self.ordered and p[0] > q[0] else self._ball(p, q, left + right)
            for p in X
            for q in Z
        ]
        return flint.arb_mat(len(X), len(Z), entries)

    def _ball(self, p: Sequence[flint.arb], q: Sequence[flint.arb], orders: tuple[int, ...]) -> flint.arb:
        formula = differentiate(self.formula, self.left + self.right, orders)
        value = ball(formula, self.bind(p, q)).real
        if not value.is_finite() and all(a.overlaps(b) for a, b in zip(p, q, strict=True)):
            value = ball(self._meeting(formula, self.left), self.bind(p, q)).real
        if not value.is_finite() and all(c.is_exact() for c in (*p, *q)):
            u, v = ([midpoint(c) + step for c in point] for point in (p, q))
            v = [c + step for c in v] if u == v else v
            value = ball(limit(formula.xreplace(self.bind(u, v)))).real
        return value


def _is_periodic(formula: sp.Expr, period: sp.Expr) -> bool:
    return all(sp.expand(formula.subs(v, v + period)) == sp.expand(formula) for v in (x, y))


@dataclass(frozen=True)
class DotProduct(TwoPoint):
    """A formula in dot = p . q, and perhaps in r, on R^d."""

    short: sp.Expr = dot

    @property
    def expr(self) -> sp.Expr:  # pyright: ignore
        return self.short


@dataclass(frozen=True)
class Features(TwoPoint):
    """k(p, q) = sum_i weights[i] features[i](p) features[i](q)."""

    features: tuple[sp.Expr, ...] = ()
    weights: tuple[sp.Expr, ...] = ()
