"""The structure of kernels that come from a symbol: closed forms, integrals and series."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import sympy as sp
from flint import acb, arb

from ..balls import Atom, ball
from ..form import Point
from ..formulas.forms import Periodic, Radial, Zonal, differentiate, scalar_product
from ..powers import substituted
from ..roots import Root
from ..symbols import r, s, x, y
from .hankel import Hankel
from .series import Series
from .tidying import tidied
from .transforms import Rule


class Transform(Atom):
    """An integral or a series at one distance. It prints as written, and `evalf` gives every digit."""

    def source(self, spectrum: sp.Expr, *details: Any) -> Hankel | Series:
        raise NotImplementedError

    def ball(self, of: Callable[[sp.Basic], acb]) -> acb:
        _, distance, spectrum, *details = self.args
        for symbol in self.free_symbols - distance.free_symbols:
            of(symbol)  # names the parameter that has no value
        return acb(_profile(self.source(spectrum(s), *details), of(distance).real, 0))

    def _eval_is_real(self) -> bool:
        return True

    def _sympystr(self, printer: Any) -> str:
        return f"({printer._print(self.args[0])})"

    def _latex(self, printer: Any, exp: str | None = None) -> str:
        return rf"\left({printer._print(self.args[0])}\right)" + (f"^{{{exp}}}" if exp else "")

    def _pretty(self, printer: Any) -> Any:
        return printer._print(self.args[0])


class HankelValue(Transform):
    def source(self, spectrum: sp.Expr, *details: Any) -> Hankel:
        return Hankel(spectrum, *map(int, details))

    @classmethod
    def of(cls, integral: Hankel, distance: sp.Expr) -> sp.Expr:
        written = integral.written(distance)
        details = (sp.Lambda(s, integral.spectrum), integral.d, integral.dropped)
        return written if written == 0 else cls(written, distance, *details)


class SeriesValue(Transform):
    def source(self, spectrum: sp.Expr, *details: Any) -> Series:
        return Series(spectrum, details[0], tuple((int(degree), value) for degree, value in details[1]))

    @classmethod
    def of(cls, series: Series, at: sp.Expr) -> sp.Expr:
        distance = at if series.period else sp.sqrt(2 - 2 * at)
        return cls(series.written(at), distance, sp.Lambda(s, series.spectrum), series.period, series.fixed)


def _profile(source: Hankel | Series, distance: arb, order: int) -> arb:
    if distance > 0 or distance.is_zero():
        return source.profile(distance, order)
    # This close to 0 the profile is monotone.
    return source.profile(arb(0), order).union(source.profile(abs(distance).upper(), order))


def _real(value: sp.Expr) -> sp.Expr:
    """A real number that is written in complex ones, marked so that `float` accepts it."""
    is_complex = not value.free_symbols and value.has(sp.I, Root) and not isinstance(value, sp.re)
    return sp.re(value, evaluate=False) if is_complex else value


@cache
def taylor(terms: tuple[tuple[Rule, sp.Expr], ...], d: int, j: int) -> sp.Expr:
    """The coefficient of r^(2j) in a combination of rules whose singular parts cancel to that order."""
    total = sp.Add(*(c * rule.taylor(d, j) for rule, c in terms))
    if sp.count_ops(total) > 150:
        return total
    real = sp.expand_complex(total) if total.has(sp.I) else total
    ways = (tidied(total), tidied(sp.expand(sp.expand_log(real, factor=True))))
    return min(ways, key=lambda e: (e.has(sp.re, sp.im, sp.arg), sp.count_ops(e)))


@dataclass(frozen=True)
class RadialFormula(Radial):
    """A combination `terms` of rules on R^d, less its first `dropped` Taylor terms in r^2."""

    terms: tuple[tuple[Rule, sp.Expr], ...] = ()
    dropped: int = 0

    def at_zero(self, order: int = 0) -> sp.Expr:
        if order > 2 * self.smoothness:
            return super().at_zero(order)
        if order % 2 or order < 2 * self.dropped:
            return sp.S.Zero
        return sp.factorial(order) * taylor(self.terms, self.dimension, order // 2)

    def at(self, radius: sp.Expr) -> sp.Expr:
        # At a positive distance no term is singular.
        return _real(substituted(self.formula, {r: radius}) if radius.is_positive else super().at(radius))


@dataclass(frozen=True, kw_only=True)
class RadialIntegral(Radial):
    integral: Hankel

    @property
    def expr(self) -> sp.Expr:
        return self.integral.written(sp.Abs(x - y) if self.dimension == 1 else r)

    def at_zero(self, order: int = 0) -> sp.Expr:
        j = order // 2
        if order % 2 or j < self.integral.dropped:
            return sp.S.Zero
        moment = HankelValue.of(Hankel(self.integral.spectrum, self.dimension + order), sp.S.Zero)
        return sp.factorial(order) * (-sp.pi) ** j * moment / sp.factorial(j)

    def at(self, radius: sp.Expr) -> sp.Expr:
        return HankelValue.of(self.integral, radius)

    def profile(self, r: arb, order: int = 0) -> arb:
        return _profile(self.integral, r, order)


@dataclass(frozen=True, kw_only=True)
class Summed:
    """A kernel with a `series`. If that has a closed form, `diagonal` is its value at distance 0."""

    series: Series
    diagonal: sp.Expr | None = None

    def is_plain(self, formula: sp.Expr, order: int) -> bool:
        """Whether the formula serves for numbers: 2F1 is slow, and derivatives of the others can be 0/0."""
        special = (sp.hyper, sp.polylog, sp.zeta) if order else (sp.hyper,)
        return self.diagonal is not None and not formula.has(*special)


@dataclass(frozen=True)
class PeriodicSeries(Summed, Periodic):
    def at_zero(self, order: int = 0) -> sp.Expr:
        return super().at_zero(order) if order else self.at(sp.S.Zero)

    def at(self, radius: sp.Expr) -> sp.Expr:
        if self.diagonal is None:
            return SeriesValue.of(self.series, radius)
        return _real(self.diagonal if radius.is_zero else self.formula.xreplace({r: radius}))

    def profile(self, r: arb, order: int = 0) -> arb:
        return _compact_profile(self, r, order)


@dataclass(frozen=True)
class ZonalSeries(Summed, Zonal):
    def at_zero(self, order: int = 0) -> sp.Expr:
        if order:
            return super().at_zero(order)
        return SeriesValue.of(self.series, sp.S.One) if self.diagonal is None else self.diagonal

    def value(self, p: Point, q: Point) -> sp.Expr:
        if p == q:
            return _real(self.at_zero())
        if self.diagonal is None:
            return SeriesValue.of(self.series, sp.expand(scalar_product(p, q)))
        return _real(super().value(p, q))

    def profile(self, r: arb, order: int = 0) -> arb:
        return _compact_profile(self, r, order)


def _compact_profile(form: PeriodicSeries | ZonalSeries, distance: arb, order: int) -> arb:
    if order == 0 and distance.is_zero() and form.diagonal is not None:
        return ball(form.diagonal).real
    is_plain = form.is_plain(form.formula, order) and (distance > 0 or form.smoothness is sp.oo)
    if (
        is_plain
        and (value := ball(differentiate(form.formula, (r,), (order,)), {r: distance}).real).is_finite()
    ):
        return value
    return _profile(form.series, distance, order)
