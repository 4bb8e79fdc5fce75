"""The inverse Fourier transform of a radial function on R^d, as an integral and in numbers.

G(r) = c_d int_0^oo F(k^2) Omega_d(k r) k^(d-1) dk, where Omega_d(u) = 0F1(; d/2; -u^2/4) is the mean of a
plane wave over all directions. The integral is taken in log(k r), so that the values of Omega_d serve for
every r. A smooth window ends the oscillating tail, with an error that is exponentially small in its width.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache

import sympy as sp
from flint import arb, ctx

from ..balls import ball
from ..calculus.monomials import area
from ..symbols import r, s
from .chain import through_square
from .quadrature import GUARD_BITS, integrate, nodes, wanted_bits
from .symbol import sampled

k = sp.Dummy("k", dummy_index=11, positive=True)

Weight = Callable[[float, float], list[tuple[arb, arb]]]


def shell(d: int) -> sp.Expr:
    """c_d: the area of the unit sphere in R^d, over (2 pi)^d."""
    return area(d) / (2 * sp.pi) ** d


def plane_wave_mean(d: int, u: sp.Expr) -> sp.Expr:
    """Omega_d(u)."""
    order = sp.Rational(d, 2) - 1
    general = sp.gamma(order + 1) * (2 / u) ** order * sp.besselj(order, u)
    return sp.S.One if u == 0 else {1: sp.cos(u), 3: sp.sin(u) / u}.get(d, general)


@dataclass(frozen=True)
class Hankel:
    """The transform of `spectrum`, F(s), less its first `dropped` Taylor terms in r^2, which may diverge."""

    spectrum: sp.Expr
    d: int
    dropped: int = 0

    def written(self, distance: sp.Expr = r) -> sp.Expr:
        u, half = k * distance, sp.Rational(self.d, 2)
        taylor = sum((-(u**2) / 4) ** j / (sp.factorial(j) * sp.rf(half, j)) for j in range(self.dropped))
        wave = plane_wave_mean(self.d, u) - taylor
        if wave == 0:
            return wave
        integrand = shell(self.d) * sp.powsimp(k ** (self.d - 1) * wave) * self.spectrum.xreplace({s: k**2})
        constant, rest = integrand.as_independent(k, as_Add=False)
        return constant * sp.Integral(rest, (k, 0, sp.oo))

    def profile(self, distance: arb, order: int = 0) -> arb:
        return through_square([distance**2, 2 * distance, arb(1)], lambda j: self.slope(distance, j), order)

    def slope(self, distance: arb, j: int) -> arb:
        """Derivative j with respect to r^2, which is (-pi)^j times the transform in d + 2j dimensions."""
        d, dropped, bits = self.d + 2 * j, max(self.dropped - j, 0), wanted_bits()
        with ctx.workprec(bits + GUARD_BITS):
            if not distance.is_zero():
                value = self._oscillating(d, dropped, distance, bits)
            elif dropped:
                value = arb(0)
            else:
                value = self._moment(d, bits)
            return (-arb.pi()) ** j * ball(shell(d)).real * value

    def smoothed(self, width: arb) -> arb:
        """The mean of G under a Gaussian of variance 2 width^2 in each coordinate, from the spectrum."""
        bits = wanted_bits()

        def weight(a: float, b: float) -> list[tuple[arb, arb]]:
            return _tabulated(a, b, bits, self.d, lambda u: _remainder(-u * u, [], self.dropped))

        return ball(shell(self.d)).real * self._integral(weight, self.d, width, bits, lambda _: math.inf, 2)

    def _moment(self, d: int, bits: int) -> arb:
        spectrum = sampled(self.spectrum)

        def values(a: float, b: float) -> list[arb]:
            return [spectrum((2 * x).exp()) * (d * x).exp() for x in nodes(a, b, bits)]

        low, high = map(math.log, spectrum.scales)
        return integrate(values, bits, (low, high + math.log(d) / 2)).value

    @cached_property
    def _sector(self) -> float:
        """An angle about the real k axis within which the spectrum has no singularity."""
        spectrum = sampled(self.spectrum)
        low, high = map(math.log, spectrum.scales)

        def values(a: float, b: float) -> list[arb]:
            inside = low - 4 < a < high
            return [spectrum((2 * x).exp()).log() if inside else arb(0) for x in nodes(a, b, 48)]

        with ctx.workprec(48 + GUARD_BITS):
            return integrate(values, 48, (low, high)).narrowest / 4

    def _oscillating(self, d: int, dropped: int, distance: arb, bits: int) -> arb:
        decay = bits * math.log(2) + 4
        # A peak of the spectrum must come before the window, unless its ringing has died out by here.
        peaks = min(float(distance * sampled(self.spectrum).scales[1]), decay / self._sector)
        lead = 2 ** math.ceil(math.log2(max(16, d + peaks)))

        def weight(a: float, b: float) -> list[tuple[arb, arb]]:
            return _windowed(a, b, bits, d, dropped, lead, decay)

        def widest(x: float) -> float:
            if x > math.log(lead + 4 * decay):
                return math.inf
            return max(1, -x) if x < 2 else (8 + bits / 4) * math.exp(-x)

        return self._integral(weight, d, distance, bits, widest, -math.inf)

    def _integral(
        self, weight: Weight, d: int, length: arb, bits: int, widest: Callable[[float], float], least: float
    ) -> arb:
        """The integral of F(k^2) k^(d-1) w(k length), where `weight` tabulates u^2 and u^d w(u)."""
        spectrum, inverse = sampled(self.spectrum), length**-2

        def values(a: float, b: float) -> list[arb]:
            return [w if w.is_zero() else w * spectrum(square * inverse) for square, w in weight(a, b)]

        low, high = (math.log(scale) + float(length.log()) for scale in spectrum.scales)
        high = max(high + math.log(d) / 2, min(least, high + 4))
        return integrate(values, bits, (min(low, 0), high), widest).value / length**d


def _tabulated(a: float, b: float, bits: int, d: int, w: Callable[[arb], arb]) -> list[tuple[arb, arb]]:
    return [(u * u, u**d * w(u)) for u in (x.exp() for x in nodes(a, b, bits))]


def _remainder(z: arb, below: list[arb], dropped: int) -> arb:
    """The series 0Fq(; below; z) from its term in z^dropped on."""
    first = z**dropped / math.prod((b.rising(dropped) for b in below), start=arb.fac_ui(dropped))
    return first * z.hypgeom([1], [dropped + 1, *(b + dropped for b in below)])


@lru_cache(maxsize=4096)
def _windowed(
    a: float, b: float, bits: int, d: int, dropped: int, lead: int, decay: float
) -> list[tuple[arb, arb]]:
    half = arb(d) / 2

    def w(u: arb) -> arb:
        z = -u * u / 4
        if u < 1:
            return _remainder(z, [half], dropped)
        taylor = sum((z**j / (arb.fac_ui(j) * half.rising(j)) for j in range(dropped)), arb(0))
        if u > lead + 4 * decay:
            return -taylor
        wave = arb.nan()
        for extra in (16, 16 + int(1.5 * float(u))):  # unless the asymptotic form serves, exp(u) cancels
            with ctx.workprec(ctx.prec + extra):
                wave = (-(u.mid() ** 2) / 4).hypgeom_0f1(half)
            if wave.rel_accuracy_bits() > bits + 16:
                break
        return wave * ((u - lead - 2 * decay) / (2 * arb(decay).sqrt())).erfc() / 2 - taylor

    return _tabulated(a, b, bits, d, w)
