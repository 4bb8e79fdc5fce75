"""The Fourier series on a circle and the Legendre series on the sphere, written out and in numbers.

Coefficients that decay like a power converge far too slowly near the diagonal. They are therefore written
as a Laplace transform, c(m) = int g(u) exp(-m u) du. Under the integral the series is a Poisson kernel,
which is elementary, and the part of the integral beyond a small u = U leaves a series that converges like
exp(-m U). g comes from the Gaver-Stehfest formula; the result is accepted only if it gives c(m) back.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache, partial
from itertools import count, pairwise

import sympy as sp
from flint import arb, arb_mat, ctx, fmpq

from ..balls import ball
from ..domains import Circle, Domain
from ..errors import UnsupportedError
from ..symbols import r, s, t
from .chain import through_square
from .quadrature import GUARD_BITS, wanted_bits
from .symbol import sampled

n = sp.Dummy("n", dummy_index=12, integer=True, nonnegative=True)

MOST_TERMS = 1 << 17


def period_of(domain: Domain) -> sp.Expr:
    """The period of a circle; 0 stands for the sphere."""
    return domain.period if isinstance(domain, Circle) else sp.S.Zero


def eigenvalue(period: sp.Expr, degree: sp.Expr | int) -> sp.Expr:
    """The eigenvalue of -Laplacian on the harmonics of a degree."""
    return (2 * sp.pi * degree / period) ** 2 if period else sp.S(degree * (degree + 1))


@dataclass(frozen=True)
class Series:
    """The sum over degrees of F(eigenvalue) times the projection on the harmonics of that degree.

    `spectrum` is F(s); `fixed` holds (degree, value) where another value takes its place. `period` is that
    of the circle, or 0 for the sphere.
    """

    spectrum: sp.Expr
    period: sp.Expr
    fixed: tuple[tuple[int, sp.Expr], ...] = ()

    @property
    def variable(self) -> sp.Symbol:
        return r if self.period else t

    @property
    def offset(self) -> float:
        """m - n: the eigenvalue is even in m."""
        return 0 if self.period else 0.5

    def eigenvalue(self, degree: sp.Expr | int) -> sp.Expr:
        return eigenvalue(self.period, degree)

    def mu(self, degree: sp.Expr | int) -> sp.Expr:
        """The eigenvalue of the kernel on the harmonics of a degree."""
        return dict(self.fixed).get(degree, self.spectrum.xreplace({s: self.eigenvalue(degree)}))

    def projection(self, degree: sp.Expr | int, at: sp.Expr) -> sp.Expr:
        """The kernel of the projection on one degree, at r on the circle and at t on the sphere."""
        if self.period:
            return (1 if degree == 0 else 2) * sp.cos(2 * sp.pi * degree * at / self.period) / self.period
        return (2 * degree + 1) * sp.legendre(degree, at) / (4 * sp.pi)

    def written(self, at: sp.Expr) -> sp.Expr:
        apart = sorted({degree for degree, _ in self.fixed} | ({0} if self.period else set()))
        constant, term = (self.mu(n) * self.projection(n, at)).as_independent(n, as_Add=False)
        ranges = [(a + 1, b - 1) for a, b in pairwise([-1, *apart, sp.oo]) if b - a > 1]
        singles = (self.mu(degree) * self.projection(degree, at) for degree in apart)
        return sp.Add(
            *singles, *(constant * (sp.Sum(term, (n, a, b)) if b > a else term.subs(n, a)) for a, b in ranges)
        )

    def profile(self, distance: arb, order: int = 0) -> arb:
        """A derivative with respect to r on the circle, and to the chord on the sphere."""
        bits = wanted_bits()
        with ctx.workprec(bits + 2 * GUARD_BITS):
            square = [distance**2, 2 * distance, arb(1)]
            w = 2 * arb.pi() / ball(self.period).real if self.period else arb(1)
            if self.period:  # the squared chord is 2 - 2 cos(w r)
                sine, cosine = (w * distance).sin_cos()
                turning = [-cosine, sine, cosine, -sine]
                square = [2 * turning[i % 4] * w**i / arb.fac_ui(i) for i in range(order + 1)]
                square[0] = 4 * (w * distance / 2).sin() ** 2
            split = _split(self, bits, order)
            value = through_square(square, lambda j: split.slope(square[0].nonnegative_part(), j), order)
            return value + split.error(square[0]) * w**order

    def coefficient(self, m: arb) -> arb:
        """c(m), for any real m."""
        if self.period:
            period = _length(self.period, ctx.prec)
            return 2 * sampled(self.spectrum)((2 * arb.pi() * m / period) ** 2) / period
        return m * sampled(self.spectrum)(m * m - 0.25) / (2 * arb.pi())

    def coefficients(self, terms: int) -> list[arb]:
        found = [self.coefficient(arb(i + self.offset)) for i in range(1, terms)]
        found.insert(0, arb(0))
        for degree in {0, *dict(self.fixed)}:
            weight = self.projection(degree, sp.S.Zero if self.period else sp.S.One)
            found[degree] = ball(self.mu(degree) * weight).real
        return found

    @cached_property
    def settled(self) -> float:
        """A degree beyond which the coefficients decay steadily."""
        unit = float(self.period) / (2 * math.pi) if self.period else 1
        return max(sampled(self.spectrum).scales[1] * unit, 1, *(degree + 1 for degree, _ in self.fixed))


@lru_cache(maxsize=256)
def _length(period: sp.Expr, precision: int) -> arb:
    return ball(period).real


class _Split:
    """A finite series with `coefficients`, plus a `mixture` of Poisson kernels given as (u, weight)."""

    def __init__(self, on_circle: bool, coefficients: list[arb], mixture: list[tuple[arb, arb]]) -> None:
        self.on_circle, self.coefficients = on_circle, coefficients
        self.radius = arb(0)
        self.unresolved: Callable[[arb], arb] = lambda _: arb(0)
        # The sum of exp(-m u) Z_n is 1/2 + sinh(u) / (A + q) on the circle and 1 / sqrt(A + q) on the sphere.
        self.poles = [(4 * (u / 2).sinh() ** 2, w * u.sinh() if on_circle else w) for u, w in mixture]
        if on_circle:
            coefficients[0] += sum((w for _, w in mixture), arb(0)) / 2
        self.precision, self._monic = ctx.prec, cache(self._in_fixed_point)

    def error(self, square: arb) -> arb:
        return arb(0, (self.radius + self.unresolved(square)).upper())

    def slope(self, square: arb, j: int) -> arb:
        """Derivative j with respect to the squared chord q = 2 - 2 t."""
        # Clenshaw's recurrence in integers: balls would grow exponentially, though the error does not.
        steps, size = self._monic(j)
        shift, here, after = self.precision, 0, 0
        twice = _fixed(2 - square, shift)
        for c, beta in steps:
            here, after = c + ((twice * here - beta * after) >> shift), here
        rounding = (square.rad() + arb((1, 16 - shift))) * len(steps) ** 2
        finite = size * arb((here, -shift), rounding.upper())
        power = arb(1 if self.on_circle else 0.5)
        if self.on_circle:
            mixed = sum((w / (a + square) ** (j + 1) for a, w in self.poles), arb(0))
        else:
            mixed = sum((w * (a + square).rsqrt() ** (2 * j + 1) for a, w in self.poles), arb(0))
        return (-1) ** j * (finite / 2**j + power.rising(j) * mixed)

    def _in_fixed_point(self, j: int) -> tuple[list[tuple[int, int]], arb]:
        """Derivative j over its size, in the basis q_(i+1) = 2 t q_i - beta_i q_(i-1), highest first."""
        c = self.coefficients
        for _ in range(j):
            c = self._derivative(c)
        size, one = sum(map(abs, c), arb(0)).upper(), 1 << self.precision
        scale, steps = 1 / size if size > 0 else size, []
        for i, coefficient in enumerate(c, 1):
            beta = (2 if i == 1 else 1) * one if self.on_circle else 4 * i * i * one // (4 * i * i - 1)
            steps.append((_fixed(coefficient * scale, self.precision), beta))
            scale = scale / (2 if i == 1 else 1) if self.on_circle else scale * (2 * i - 1) / (2 * i)
        return steps[::-1], size

    def _derivative(self, c: list[arb]) -> list[arb]:
        """The Chebyshev or Legendre coefficients of the derivative in t."""
        d = [arb(0)] * (len(c) + 1)
        for i in range(len(c) - 1, 0, -1):
            d[i - 1] = (
                d[i + 1] + 2 * i * c[i] if self.on_circle else (2 * i - 1) * (c[i] + d[i + 1] / (2 * i + 3))
            )
        return [d[0] / 2 if self.on_circle else d[0], *d[1:-1]]


def _fixed(value: arb, shift: int) -> int:
    if not value.is_finite():
        raise UnsupportedError("the symbol is undefined at an eigenvalue of the Laplacian")
    mantissa, exponent = map(int, value.mid().man_exp())
    return mantissa << exponent + shift if exponent + shift >= 0 else mantissa >> -(exponent + shift)


@lru_cache(maxsize=32)
def _split(series: Series, bits: int, order: int) -> _Split:
    """A splitting that gives the derivative of this order to so many bits of its largest value."""
    decay = -float(sampled(series.spectrum).growth) - (1 if series.period else 2) - order
    start = math.ceil(series.settled) + 2
    if start > MOST_TERMS:
        raise _too_long()
    size = sum((abs(c) * max(i, 1) ** order for i, c in enumerate(series.coefficients(start))), arb(0))
    goal = bits + 8 * order  # at the antipode, a derivative costs a factor m^2, not m
    tolerance = size * arb((1, -goal))

    def negligible(c: arb, m: float) -> bool:
        return bool(abs(c) * arb(m) ** (1 + order) < tolerance)

    def finished(split: _Split) -> _Split:
        split.radius = 64 * size * arb((1, -bits))
        return split

    lengths = (math.ceil(start * 1.25**i) for i in count())
    for terms in lengths:
        if terms > (MOST_TERMS if math.isinf(decay) else min(8 * start + 512, MOST_TERMS)):
            break
        if decay > 1 and negligible(series.coefficient(arb(terms)), terms):
            return finished(_Split(bool(series.period), series.coefficients(terms), []))
    if math.isinf(decay):
        raise _too_long()

    # Stehfest's nodes start at log(2) / u, and should stay clear of the poles at the null degrees.
    reach = min(32 / series.settled, 0.6 / (1 + max((degree for degree, _ in series.fixed), default=0)))
    for effort in (1, 1.3, 1.7, 2.2):
        terms = math.ceil(series.settled + (goal * math.log(2) + 12 + 2 * max(decay, 0)) / reach)
        if terms > MOST_TERMS:
            raise _too_long()
        mixture = _laplace_mixture(series, reach, goal + 12, decay, order, effort)

        def misfit(m: float, mixture: list[tuple[arb, arb]] = mixture) -> arb:
            return series.coefficient(arb(m)) - sum((w * (-m * u).exp() for u, w in mixture), arb(0))

        farthest = goal / max(decay, 1) if decay > 0 else 16
        probes = [terms * 2.0 ** (farthest * (i / 16) ** 2) for i in range(17)]
        if all(negligible(misfit(m), m) for m in probes):
            fitted = _exponential_sums(mixture, series.offset, terms)
            rest = [c - e for c, e in zip(series.coefficients(terms), fitted, strict=True)]
            split = finished(_Split(bool(series.period), rest, mixture))
            split.unresolved = partial(_unresolved, size, reach, goal, decay)
            return split
        reach /= 3
    raise UnsupportedError("the series of this symbol converges too irregularly to be summed")


def _unresolved(size: arb, reach: float, bits: int, decay: float, square: arb) -> arb:
    """The error at a chord that is not 0, but is finer than the grid in u."""
    if square.is_zero() or square > (reach * arb((1, -bits))) ** 2:
        return arb(0)
    return size * (square.upper() / reach**2) ** (decay / 2)


def _too_long() -> UnsupportedError:
    return UnsupportedError(f"the kernel is too narrow: its series needs more than {MOST_TERMS} terms")


def _laplace_mixture(
    series: Series, reach: float, bits: int, decay: float, order: int, effort: float
) -> list[tuple[arb, arb]]:
    """Nodes u <= reach and weights of the trapezoidal rule in log u for the Laplace integral of c(m)."""
    nats, power = bits * math.log(2), max(decay + order + 1, order + 1)
    # The rule's error on u^p exp(-m u) is |Gamma(p + 2 pi i / h)| / Gamma(p).
    frequency = next(
        y
        for y in count(8)
        if math.pi * y / 2 - power * math.log(math.hypot(y, power)) + math.lgamma(power) > nats
    )
    step, mixture = arb(2 * math.pi / frequency / effort**0.25), []
    for j in count():
        squeeze = (j * step - nats - 4).exp()  # slow decay is met by a grid that thins doubly exponentially
        depth = j * step + squeeze
        left = bits + 4 - float(depth) * (decay if decay > 0 else 0.25) / math.log(2)
        if left < 0:
            return mixture
        u = (reach * (-depth).exp()).mid()
        half = 4 * math.ceil(effort * (0.36 * left + 0.6 * power + 4) / 4)
        with ctx.workprec(64 * math.ceil((7 * half + 64) / 64) + ctx.prec):
            unit = arb.const_log2() / u
            total = sum((w * series.coefficient(i * unit) for i, w in enumerate(_stehfest(half), 1)), arb(0))
        mixture.append(
            (u, (total * arb.const_log2() * step * (1 + squeeze)).mid() if total.is_finite() else total)
        )
    raise AssertionError


@cache
def _stehfest(half: int) -> list[fmpq]:
    """Weights w_i with g(u) ~ (log 2 / u) times the sum of w_i c(i log 2 / u)."""

    def weight(i: int) -> int:
        terms = range((i + 1) // 2, min(i, half) + 1)
        return sum(
            j ** (half + 1) * math.comb(half, j) * math.comb(2 * j, j) * math.comb(j, i - j) for j in terms
        )

    return [fmpq((-1) ** (half + i) * weight(i), math.factorial(half)) for i in range(1, 2 * half + 1)]


def _exponential_sums(mixture: list[tuple[arb, arb]], offset: float, terms: int) -> list[arb]:
    """The sum of w exp(-m u) at each degree, as one product of matrices with m = a side + b + offset."""
    side = math.isqrt(terms) + 1
    coarse = arb_mat([[w * (-(a * side + offset) * u).exp() for u, w in mixture] for a in range(side)])
    fine = arb_mat([[(-b * u).exp() for b in range(side)] for u, _ in mixture])
    return (coarse * fine).entries()[:terms]
