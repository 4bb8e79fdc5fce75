"""Each kernel is compared with something that was computed another way, before it is returned."""

import math
from collections.abc import Callable
from dataclasses import replace

import sympy as sp
from flint import arb, ctx

from ..balls import ball, to_accuracy
from ..errors import UnsupportedError
from ..symbols import r, t
from .forms import PeriodicSeries, RadialFormula, ZonalSeries
from .hankel import Hankel, shell
from .harmonics import harmonic_coefficients
from .problem import Problem
from .quadrature import integrate, nodes
from .series import Series

BITS = 36  # about 11 digits


def _agree(what: str, first: Callable[[], arb], second: Callable[[], arb], bits: int = BITS) -> None:
    a, b = to_accuracy(first, bits), to_accuracy(second, bits)
    if not abs(a - b) <= abs(a) * 2.0 ** (2 - bits):
        raise _failed(what, a, b)


def _failed(what: str, found: arb, wanted: arb) -> UnsupportedError:
    return UnsupportedError(
        f"the kernel failed its check, so it is withheld: {what} is {found}, not {wanted}"
    )


def check_formula(problem: Problem, form: RadialFormula, degrees: int) -> str:
    """A closed form against its Fourier integral. `degrees` derivatives in r^2 remove what is arbitrary."""
    values = problem.values
    integral = Hankel(1 / problem.sample.expr, problem.d)
    formula = slope = form.formula.xreplace(values)
    for _ in range(degrees):
        slope = sp.Add(*(sp.expand_mul(e.diff(r) / (2 * r), deep=False) for e in sp.Add.make_args(slope)))
    low, high = problem.sample.scales
    for radius in (arb(0.2 / low), arb(1.1 / high)):
        _agree(
            "its value",
            lambda u=radius: ball(slope, {r: u}).real,
            lambda u=radius: integral.slope(u, degrees),
        )
    # The value on the diagonal comes from finite parts, so compare it with the formula close by.
    near = arb(2) ** -math.ceil(48 / min(problem.roughness, 1)) / high
    diagonal = form.at_zero().xreplace(values)
    close, limit, farther = to_accuracy(
        lambda: [ball(formula, {r: near}), ball(diagonal), ball(formula, {r: arb(1.1 / high)})], BITS + 2
    )
    if not abs(close - limit) < (abs(limit) + abs(farther)) * 2.0**-BITS:
        raise _failed("its limit on the diagonal", close.real, limit.real)
    return (
        "to 10 digits, against quadrature of its Fourier integral at two distances and against its own "
        f"limit on the diagonal{problem.where_checked}"
    )


def check_integral(problem: Problem, integral: Hankel) -> str:
    """Parseval's identity with a Gaussian: the mean of G in space is an integral that does not oscillate."""
    integral = replace(integral, spectrum=integral.spectrum.xreplace(problem.values))
    d, width = problem.d, 0.5 / problem.sample.scales[1]

    def in_space() -> arb:
        def values(a: float, b: float) -> list[arb]:
            radii = (x.exp() for x in nodes(a, b, 32))
            return [
                integral.profile(2 * width * u) * u**d * (-u * u).exp() if u < far else arb(0) for u in radii
            ]

        far = 6 + math.sqrt(d + 2 * integral.dropped)
        return (
            integrate(values, 32, (-2, math.log(far))).value
            * ball(shell(d) * (4 * sp.pi) ** sp.Rational(d, 2)).real
        )

    with ctx.workprec(72):
        mean = in_space()
    _agree("its mean under a Gaussian", lambda: mean.mid(), lambda: integral.smoothed(arb(width)), 28)
    return f"to 7 digits, by Parseval's identity with a Gaussian{problem.where_checked}"


def check_series(problem: Problem, form: PeriodicSeries | ZonalSeries) -> str:
    """A closed form with a slow series is compared with its sum; otherwise its coefficients are recovered."""
    values, symbolic = problem.values, form.series
    fixed = tuple((degree, value.xreplace(values)) for degree, value in symbolic.fixed)
    series = Series(symbolic.spectrum.xreplace(values), symbolic.period.xreplace(values), fixed)
    unit = series.period / (2 * sp.pi) if series.period else sp.S.One
    if form.diagonal is None:
        return _check_coefficients(problem, series, series.profile)
    formula = form.formula.xreplace(values)
    if problem.smoothness is sp.oo:
        return _check_coefficients(problem, series, lambda u: ball(formula, {r: u}).real)
    diagonal = form.diagonal.xreplace(values)
    _agree("its value on the diagonal", lambda: ball(diagonal).real, lambda: series.profile(arb(0)))
    for chord in (sp.Rational(1, 3 + int(series.settled) // 8), sp.Rational(3, 2)):
        exact = (
            formula.xreplace({r: chord * unit})
            if series.period
            else form.expr.xreplace({t: 1 - chord**2 / 2})
        )
        _agree(
            "its drop from the diagonal",
            lambda exact=exact: ball(diagonal - exact.xreplace(values)).real,
            lambda chord=chord: series.profile(arb(0)) - series.profile(ball(chord * unit).real),
        )
    return f"to 10 digits, against its series on the diagonal and at two distances{problem.where_checked}"


def _check_coefficients(problem: Problem, series: Series, profile: Callable[[arb], arb]) -> str:
    degrees = sorted({0, 1, 2, 1 + max(dict(series.fixed), default=0)})
    # A narrow kernel is far larger than its coefficients.
    with ctx.workprec(72 if series.settled < 100 else 88):
        found = harmonic_coefficients(profile, series.period, degrees, series.settled)
        wanted = [ball(series.mu(n)).real for n in degrees]
        largest = max(abs(mu).upper() for mu in wanted)
        for n, got, mu in zip(degrees, found, wanted, strict=True):
            if not abs(got.mid() - mu) < 1e-8 * largest:
                raise _failed(f"its coefficient {n}", got, mu)
    return (
        f"to 8 digits, by integrating it against the harmonics of degrees {', '.join(map(str, degrees))}"
        f"{problem.where_checked}"
    )
