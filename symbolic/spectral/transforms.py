"""Closed forms of the inverse Fourier transform on R^d: a few rules, joined by linearity."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import sympy as sp

from ..calculus.bessel import macdonald
from ..symbols import r, s
from .hankel import shell

HALF = sp.S.Half


class Rule(ABC):
    """A function of s = |k|^2 whose transform is known in every dimension."""

    name: ClassVar[str]

    @property
    @abstractmethod
    def spectrum(self) -> sp.Expr: ...

    @abstractmethod
    def kernel(self, d: int) -> sp.Expr | None:
        """The transform as a function of r, modulo the null space; None if it has no closed form."""

    @abstractmethod
    def finite_part(self, d: int) -> sp.Expr:
        """The value at r = 0, once negative powers of r and log(r) are struck out."""

    def taylor(self, d: int, j: int) -> sp.Expr:
        """The finite part of derivative j in r^2, over j!. Each such derivative adds two dimensions."""
        return (-sp.pi) ** j * self.finite_part(d + 2 * j) / sp.factorial(j)


def _is_pole(c: sp.Expr) -> bool:
    """Whether Gamma has a pole at c."""
    return bool(c.is_Integer and c <= 0)


def _heat_constant(d: int) -> sp.Expr:
    return (4 * sp.pi) ** (-HALF * d)


def _hyper(above: list[sp.Expr], below: sp.Expr, z: sp.Expr) -> sp.Expr:
    """A hypergeometric series, written out if it ends."""
    ends = [-a for a in above if _is_pole(a)]
    if not ends:
        return sp.hyper(above, [below], z)
    return sp.Add(
        *(
            sp.prod(sp.rf(a, i) for a in above) / sp.rf(below, i) * z**i / sp.factorial(i)
            for i in range(min(ends) + 1)
        )
    )


@dataclass(frozen=True)
class Riesz(Rule):
    """s^-m."""

    name = "a power of the wavenumber"
    m: sp.Expr

    @property
    def spectrum(self) -> sp.Expr:
        return s**-self.m

    def kernel(self, d: int) -> sp.Expr:
        c = HALF * d - self.m
        if _is_pole(c):
            ratio = -2 * (-1) ** c * sp.log(r) / (sp.factorial(-c) * sp.gamma(self.m))
        else:
            ratio = sp.rf(self.m, c - self.m) if (c - self.m).is_Integer else sp.gamma(c) / sp.gamma(self.m)
        return ratio * r ** (-2 * c) / (4**self.m * sp.pi ** (HALF * d))

    def finite_part(self, d: int) -> sp.Expr:
        return sp.S.Zero

    def taylor(self, d: int, j: int) -> sp.Expr:
        if self.m - HALF * d != j:
            return sp.S.Zero
        return self.kernel(d) / (r ** (2 * j) * sp.log(r)) * sp.harmonic(j) / 2


@dataclass(frozen=True)
class Bessel(Rule):
    """(s + a^2)^-m, where a has a positive real part."""

    name = "a shifted power"
    m: sp.Expr
    a: sp.Expr

    @property
    def spectrum(self) -> sp.Expr:
        return (s + sp.expand(self.a**2)) ** -self.m

    def kernel(self, d: int) -> sp.Expr:
        nu, a = self.m - HALF * d, sp.Dummy(positive=True)
        general = 2 * _heat_constant(d) * (r / (2 * a)) ** nu * macdonald(nu, a * r) / sp.gamma(self.m)
        return (sp.factor(general) if (nu - HALF).is_Integer else general).xreplace({a: self.a})

    def finite_part(self, d: int) -> sp.Expr:
        nu = self.m - HALF * d
        if _is_pole(nu):
            logarithm = sp.harmonic(-nu) - 2 * sp.EulerGamma - 2 * sp.log(self.a / 2)
            factor = (-1) ** nu * logarithm / sp.factorial(-nu)
        else:
            factor = sp.gamma(nu)
        return _heat_constant(d) * factor * self.a ** (-2 * nu) / sp.gamma(self.m)


@dataclass(frozen=True)
class Heat(Rule):
    """s^-m exp(-b s)."""

    name = "a Gaussian"
    m: sp.Expr
    b: sp.Expr

    @property
    def spectrum(self) -> sp.Expr:
        return s**-self.m * sp.exp(-self.b * s)

    def kernel(self, d: int) -> sp.Expr | None:
        z, c = r**2 / (4 * self.b), HALF * d - self.m
        if self.m.is_Integer and self.m > 0:
            return self._integrated(d, lambda c: _incomplete(c, z))
        if _is_pole(c):
            return None
        if _is_pole(self.m):  # Kummer's transformation makes the series end
            return self.finite_part(d) * sp.exp(-z) * _hyper([self.m], HALF * d, z)
        return self.finite_part(d) * _hyper([c], HALF * d, -z)

    def _integrated(self, d: int, integral: sp.FunctionClass) -> sp.Expr:
        """The heat kernel integrated m times from time b on; `integral(c)` is of v^(c-1) exp(-z v)."""
        m = int(self.m)
        terms = (sp.binomial(m - 1, i) * (-1) ** (m - 1 - i) * integral(HALF * d - i - 1) for i in range(m))
        return _heat_constant(d) * self.b ** (m - HALF * d) * sp.Add(*terms) / sp.factorial(m - 1)

    def finite_part(self, d: int) -> sp.Expr:
        if self.m.is_Integer and self.m > 0:
            return self._integrated(d, lambda c: 1 / c if c else 0)
        return shell(d) * sp.gamma(HALF * d - self.m) * self.b ** (self.m - HALF * d) / 2


def _incomplete(c: sp.Expr, z: sp.Expr) -> sp.Expr:
    """The sum of (-z)^j / (j! (c + j)), without a term that divides by zero."""
    if _is_pole(c):
        return (-z) ** -c * (sp.harmonic(-c) - sp.EulerGamma - sp.log(z)) / sp.factorial(-c) - sp.expint(
            1 - c, z
        )
    if c == HALF:
        return sp.sqrt(sp.pi) * sp.erf(sp.sqrt(z)) / sp.sqrt(z)
    if c == 1:
        return (1 - sp.exp(-z)) / z
    if c > 1:
        return ((c - 1) * _incomplete(c - 1, z) - sp.exp(-z)) / z
    return (z * _incomplete(c + 1, z) + sp.exp(-z)) / c


@dataclass(frozen=True)
class Macdonald(Rule):
    """s^-m K_nu(b sqrt(s)): the multiquadrics."""

    name = "a Macdonald function"
    m: sp.Expr
    b: sp.Expr
    nu: sp.Expr

    @property
    def spectrum(self) -> sp.Expr:
        return s**-self.m * sp.besselk(self.nu, self.b * sp.sqrt(s))

    def _above(self, d: int) -> list[sp.Expr]:
        return [HALF * d - self.m + self.nu / 2, HALF * d - self.m - self.nu / 2]

    def kernel(self, d: int) -> sp.Expr | None:
        above, z = self._above(d), -((r / self.b) ** 2)
        if any(map(_is_pole, above)):
            return None
        euler = [HALF * d - a for a in above]  # Euler's transformation may make the series end
        if any(map(_is_pole, euler)):
            power = HALF * d - sum(above)
            shape = (
                (self.b**2 + r**2) ** power * self.b ** (-2 * power) * sp.factor(_hyper(euler, HALF * d, z))
            )
            return self.finite_part(d) * shape
        return self.finite_part(d) * _hyper(above, HALF * d, z)

    def finite_part(self, d: int) -> sp.Expr:
        return shell(d) * sp.prod(map(sp.gamma, self._above(d))) * (2 / self.b) ** (d - 2 * self.m) / 4


@dataclass(frozen=True)
class Poisson(Rule):
    """s^-m exp(-b sqrt(s)), which is the Macdonald function of order 1/2."""

    name = "an exponential of the wavenumber"
    m: sp.Expr
    b: sp.Expr

    @property
    def spectrum(self) -> sp.Expr:
        return s**-self.m * sp.exp(-self.b * sp.sqrt(s))

    def kernel(self, d: int) -> sp.Expr | None:
        if d == 2 * self.m == 1:
            return -sp.log(1 + (r / self.b) ** 2) / (2 * sp.pi)
        general = Macdonald(self.m - HALF / 2, self.b, HALF).kernel(d)
        power, angle = d - 2 * self.m - d // 2, sp.atan(r / self.b)
        if d == 3 and power == 0:
            return angle / (2 * sp.pi**2 * r)
        if general is not None and general.has(sp.hyper) and d in (1, 3):  # a Laplace transform of cos or sin
            wave = sp.cos(power * angle) if d == 1 else sp.sin(power * angle) / r
            return shell(d) * sp.gamma(power) * wave / (self.b**2 + r**2) ** (power / 2)
        return None if general is None else sp.sqrt(2 * self.b / sp.pi) * general

    def finite_part(self, d: int) -> sp.Expr:
        power = d - 2 * self.m
        return shell(d) * sp.gamma(power) / self.b**power if power else sp.S.Zero


@dataclass(frozen=True)
class Screened(Rule):
    """w^-m exp(-b sqrt(w)), where w = s + a^2."""

    name = "an exponential of a shifted wavenumber"
    m: sp.Expr
    b: sp.Expr
    a: sp.Expr

    @property
    def spectrum(self) -> sp.Expr:
        return (s + self.a**2) ** -self.m * sp.exp(-self.b * sp.sqrt(s + self.a**2))

    def kernel(self, d: int) -> sp.Expr | None:
        if self.m not in (0, HALF):
            return None
        # The Green function of a^2 - Laplacian one dimension up, at height b, or its normal derivative.
        up, factor = (d + 1, 2) if self.m else (d + 3, 4 * sp.pi * self.b)
        return factor * Bessel(sp.S.One, self.a).kernel(up).xreplace({r: sp.sqrt(self.b**2 + r**2)})

    def finite_part(self, d: int) -> sp.Expr:
        return sp.S(self.kernel(d)).xreplace({r: sp.S.Zero})


@dataclass(frozen=True)
class Secant(Rule):
    """sech(b sqrt(s)), which on the line is its own transform, up to scale."""

    name = "a hyperbolic secant"
    b: sp.Expr

    @property
    def spectrum(self) -> sp.Expr:
        return 1 / sp.cosh(self.b * sp.sqrt(s))

    def kernel(self, d: int) -> sp.Expr | None:
        on_line = 1 / (2 * self.b * sp.cosh(sp.pi * r / (2 * self.b)))
        return {1: on_line, 3: on_line * sp.tanh(sp.pi * r / (2 * self.b)) / (4 * self.b * r)}.get(d)

    def finite_part(self, d: int) -> sp.Expr:
        """For odd d, the moments of sech are Euler's numbers."""
        return shell(d) * abs(sp.euler(d - 1)) * (sp.pi / (2 * self.b)) ** d
