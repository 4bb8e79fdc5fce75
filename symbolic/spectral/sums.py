"""Closed forms of Fourier and Legendre series: a few rules, joined by linearity."""

from typing import NamedTuple

import sympy as sp

from ..symbols import r, s, t
from .expansions import Shape, shapes, square_root
from .series import Series
from .transforms import HALF


class Summand(NamedTuple):
    """The series of `spectrum`, without the degree at which it has a pole.

    `diagonal` is the value of `kernel` at distance 0, with any multiple of log(1 - t) struck out.
    """

    name: str
    spectrum: sp.Expr
    kernel: sp.Expr
    diagonal: sp.Expr
    pole: int | None = None


def summands(series: Series) -> list[tuple[sp.Expr, Summand]] | None:
    """The spectrum as a combination of series with known sums, or None if it is not one."""
    found = []
    for shape in shapes(series.spectrum) or ():
        summand = _on_circle(shape, series.period) if series.period else _on_sphere(shape)
        if summand is None:
            return None
        found.append((shape.coefficient, summand))
    return found or None


def closed_form(series: Series, terms: list[tuple[sp.Expr, Summand]]) -> tuple[sp.Expr, sp.Expr]:
    """The sum of the series, and its value on the diagonal."""
    at, zero = (r, sp.S.Zero) if series.period else (t, sp.S.One)
    kernel = sp.Add(*(c * term.kernel for c, term in terms))
    diagonal = sp.Add(*(c * term.diagonal for c, term in terms))
    for degree, c in corrections(series, terms).items():
        kernel += c * series.projection(degree, at)
        diagonal += c * series.projection(degree, zero)
    return kernel, diagonal


def corrections(series: Series, terms: list[tuple[sp.Expr, Summand]]) -> dict[int, sp.Expr]:
    """What the eigenvalues of the summands lack, at the degrees where the series has a value of its own."""
    found = {}
    for degree, mu in series.fixed:
        at = {s: series.eigenvalue(degree)}
        held = sp.Add(*(c * term.spectrum.xreplace(at) for c, term in terms if term.pole != degree))
        found[degree] = sp.factor(mu - held)
    return {degree: c for degree, c in found.items() if c != 0}


def _abel(
    shape: Shape, poisson: sp.Expr, rate: sp.Dummy, at: dict[sp.Symbol, sp.Expr], lowest: int
) -> Summand | None:
    """m^j exp(-b m), where m = sqrt(s + shift), by differentiating `poisson`, the sum for j = `lowest`."""
    count = -2 * shape.power - lowest
    if shape.root != HALF or shape.order is not None or not (count.is_Integer and count >= 0):
        return None
    kernel = (-1) ** count * poisson.diff(rate, count)
    kernel = (sp.factor(kernel) if count > 1 else kernel).xreplace({rate: shape.rate})
    m = sp.sqrt(s + shape.shift)
    return Summand(
        "the generating function of the harmonics",
        m ** (-2 * shape.power) * sp.exp(-shape.rate * m),
        kernel,
        kernel.xreplace(at),
    )


def _on_circle(shape: Shape, period: sp.Expr) -> Summand | None:
    w, b = 2 * sp.pi / period, sp.Dummy(positive=True)
    if shape.rate != 0:
        poisson = sp.sinh(w * b) / (period * (sp.cosh(w * b) - sp.cos(w * r)))
        return _abel(shape, poisson, b, {r: sp.S.Zero}, 0) if shape.shift == 0 else None
    spectrum, order = (s + shape.shift) ** -shape.power, 2 * shape.power
    if shape.shift == 0 and not order.is_odd and not (order - 1).is_nonpositive:  # Hurwitz's formula
        both = sp.zeta(1 - order, r / period) + sp.zeta(1 - order, 1 - r / period)
        kernel = period ** (order - 1) * both / (2 * sp.gamma(order) * sp.cos(sp.pi * shape.power))
        return Summand("Hurwitz's formula", spectrum, kernel, 2 * sp.zeta(order) / (period * w**order), 0)
    if not (shape.power.is_Integer and shape.power > 0) or (sp.sqrt(-shape.shift) / w).is_integer:
        return None
    kernel = sp.cosh(b * (r - period / 2)) / (2 * b * sp.sinh(b * period / 2))
    for j in range(1, shape.power):
        kernel = -kernel.diff(b) / (2 * j * b)
    kernel = kernel.xreplace({b: square_root(shape.shift)})
    return Summand("the Fourier series of cosh", spectrum, kernel, kernel.xreplace({r: sp.S.Zero}))


def _on_sphere(shape: Shape) -> Summand | None:
    if shape.rate != 0:
        b = sp.Dummy(positive=True)
        generating = 1 / (2 * sp.pi * sp.sqrt(2 * sp.cosh(b) - 2 * t))
        return _abel(shape, generating, b, {t: sp.S.One}, -1) if shape.shift == HALF**2 else None
    spectrum, mu = (s + shape.shift) ** -shape.power, sp.sqrt(sp.expand(HALF**2 - shape.shift))
    degree = mu - HALF
    if degree.is_Integer and shape.power == 1:
        return _resonant(spectrum, int(degree))
    if degree == 0 and shape.power in (2, 3):
        return _iterated(spectrum, shape.power)
    if shape.power != 1:
        return None
    # Legendre's function of degree mu - 1/2, at -t.
    kernel = sp.hyper([HALF + mu, HALF - mu], [1], (1 + t) / 2) / (4 * sp.cos(sp.pi * mu))
    finite = -(2 * sp.EulerGamma + sp.digamma(HALF + mu) + sp.digamma(HALF - mu)) / (4 * sp.pi)
    return Summand("Dougall's expansion", spectrum, kernel, finite)


def _resonant(spectrum: sp.Expr, l: int) -> Summand:
    """1 / (s - l (l + 1)): -P_l(t) log((1 - t)/2) has its coefficients above degree l, negated below."""
    w = sp.Dummy()
    square = sp.Poly(sp.legendre(l, 1 - 2 * w) ** 2, w)
    own = -(2 * l + 1) * sum(c / (j + 1) ** 2 for (j,), c in square.terms())  # of P_l in P_l log(w)
    lower = sum(sp.Rational(4 * n + 2, (n - l) * (n + l + 1)) * sp.legendre(n, t) for n in range(l))
    regular = sp.expand(lower + own * sp.legendre(l, t)) / (4 * sp.pi)
    singular = -sp.legendre(l, t) * sp.log((1 - t) / 2) / (4 * sp.pi)
    return Summand(
        "the Legendre series of the logarithm", spectrum, singular + regular, regular.xreplace({t: 1}), l
    )


def _iterated(spectrum: sp.Expr, power: sp.Expr) -> Summand:
    """s^-2 and s^-3, by solving -Laplacian G = the previous kernel, with mean zero."""
    near, far, zeta = (1 - t) / 2, (1 + t) / 2, sp.zeta(3)
    kernel, diagonal = sp.polylog(2, far) + 1 - sp.pi**2 / 6, sp.S.One
    if power == 3:
        kernel = sp.log(near) * sp.polylog(2, near) - 2 * sp.polylog(3, near) - kernel + 2 * zeta - 1
        diagonal = 2 * zeta - 2
    return Summand(
        "repeated integration of Legendre's equation",
        spectrum,
        kernel / (4 * sp.pi),
        diagonal / (4 * sp.pi),
        0,
    )
