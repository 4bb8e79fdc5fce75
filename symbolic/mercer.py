"""Mercer's expansion G(x, y) = sum of mu_i psi_i(x) psi_i(y), and the feature space l2(mu)."""

import itertools
import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import numpy as np
import sympy as sp
from flint import arb, ctx

from .balls import ball, evaluator, is_zero
from .derivation import Derivation, Equation, Step, Tex, Text
from .domains import Circle, Domain, Interval, Sphere
from .errors import GreenkernError, UnsupportedError
from .form import Form
from .kernel import Kernel
from .penalty import Penalty
from .spectral import ritz, standing
from .spectral.compact import spectrum_of
from .spectral.harmonics import harmonic_coefficients, orthonormal_harmonics
from .spectral.quadrature import integrate, nodes
from .spectral.series import n, period_of
from .symbols import parameter, s, x
from .text import parse_formula

__all__ = ["Mercer", "mercer"]

MOST_TERMS = 200

Pair = tuple[sp.Expr, sp.Expr]


@dataclass(frozen=True, repr=False)
class Mercer:
    """The eigenvalues mu_i > 0 of a kernel, and its real eigenfunctions psi_i, orthonormal in L2.

    With a null space these are of the kernel projected off it. Where there is a closed form, `mu` and `psi`
    give it in `n`, and terms come by rising n. Otherwise they are floats that are right to about 10 digits,
    by falling mu or, for a formula in the distance on a circle or the sphere, by rising degree. If there is
    an `equation`, each of its roots `omega` gives the eigenvalue `mu`.

    >>> from greenkern.symbolic import green
    >>> expansion = green("D", on="[0, 1]", where=["f(0) = f(1) = 0"]).mercer()
    >>> expansion.eigenvalues(2), expansion.eigenfunctions(1)
    ([pi**(-2), 1/(4*pi**2)], [sqrt(2)*sin(pi*x)])
    >>> round(expansion.norm2("sin(pi*x)"), 9)
    4.934802201
    """

    kernel: Kernel
    pairs: Callable[[int], list[Pair]]
    mu: sp.Expr | None = None
    psi: tuple[sp.Expr, ...] = ()
    equation: sp.Expr | None = None
    omega: sp.Symbol = standing.omega

    n = n

    def _first(self, count: int) -> list[Pair]:
        if not (isinstance(count, int | np.integer) and 1 <= count <= MOST_TERMS):
            raise GreenkernError(
                f"the number of terms must be a whole number from 1 to {MOST_TERMS}, not {count}"
            )
        return self.pairs(int(count))

    def eigenvalues(self, count: int = 10) -> list[sp.Expr]:
        """mu_1, mu_2, ..., each as often as it occurs; they are the weights of the feature space l2(mu)."""
        return [mu for mu, _ in self._first(count)]

    def eigenfunctions(self, count: int = 10) -> list[sp.Expr]:
        """psi_1, psi_2, ..., in x, or in x1, x2, x3 on the sphere."""
        return [psi for _, psi in self._first(count)]

    def frequencies(self, count: int = 10) -> list[sp.Expr]:
        """The roots omega of `equation` for the first eigenvalues. A boundary term can make one imaginary."""
        if self.equation is None or self.mu is None:
            raise UnsupportedError("this expansion has no eigenvalue equation in a frequency")
        symbol = np.polynomial.Polynomial(
            [float(c) for c in sp.Poly(self.kernel.penalty.symbol, s).all_coeffs()[::-1]]
        )
        return [sp.sqrt((symbol - 1 / float(mu)).roots().real.max()) for mu in self.eigenvalues(count)]

    def features(self, z: Any, count: int = 10) -> list[sp.Expr]:
        """The feature map into l2(mu): the psi_i(z). The sum of mu_i psi_i(z) psi_i(t) is G(z, t)."""
        domain = self.kernel.domain
        point = domain.point(z)
        point = (domain.reduced(point[0]),) if isinstance(domain, Circle) else point
        values = (
            psi.xreplace(dict(zip(domain.coordinates, point, strict=True)))
            for psi in self.eigenfunctions(count)
        )
        return [value.evalf() if value.has(sp.Float) else value for value in values]

    def coefficients(self, f: Any, count: int = 10) -> list[float]:
        """a_i, the integral of f psi_i, by quadrature."""
        _require_values(self.kernel)
        domain = self.kernel.domain
        products = [parse_formula(f, domain.coordinates) * psi for psi in self.eigenfunctions(count)]
        try:
            with ctx.workprec(96):
                return _over_sphere(products) if isinstance(domain, Sphere) else _over(*domain.span, products)
        except UnsupportedError as error:
            raise UnsupportedError(f"the coefficients of {f} cannot be found by quadrature") from error

    def norm2(self, f: Any = None, count: int = 10) -> Any:
        """The sum of a_i^2 / mu_i: written out, or for f its first terms, which rise to `kernel.norm2(f)`."""
        if f is None:
            i = sp.Dummy("i", integer=True)
            return sp.Sum(sp.IndexedBase("a")[i] ** 2 / sp.IndexedBase("mu")[i], (i, 1, sp.oo))
        return sum(
            a**2 / float(mu)
            for a, mu in zip(self.coefficients(f, count), self.eigenvalues(count), strict=True)
        )

    def _summary(self) -> Derivation:
        parts: list[Text | Equation] = [Equation(Tex("G(x, y)"), Tex(r"\sum_i \mu_i \psi_i(x) \psi_i(y)"))]
        if self.equation is not None:
            parts += [Text("The eigenvalues come from the roots of"), Equation(self.equation, 0)]
            if self.mu is None:
                parts.append(Text("where the {0} are the roots of {1}.", Tex("z_j"), Tex(r"L(z) = 1/\mu")))
            else:
                parts.append(Text("Each root gives {0}.", Equation(Tex(r"\mu"), self.mu)))
        elif self.mu is not None:
            functions = list(self.psi) or Text("the {0} spherical harmonics of degree {1}", 2 * n + 1, n)
            parts.append(Text("For {0}, wherever it is finite, the eigenvalue is", Tex(r"{0} \ge 1", n)))
            parts += [Equation(Tex(r"\mu"), self.mu), Text("and it belongs to {0}.", functions)]
        if self.equation is None and self.mu is not None or not self.kernel.parameters:
            parts.append(Text("The first eigenvalues are {0}.", [_short(mu) for mu in self.eigenvalues(4)]))
        if self.kernel.null_space:
            parts.append(Text("The null space is left out, so the sum is the kernel projected off it."))
        return Derivation("Mercer's expansion", (Step("Eigenvalues and eigenfunctions", parts),))

    def __repr__(self) -> str:
        return repr(self._summary())

    def _repr_markdown_(self) -> str:
        return self._summary().markdown()


def _short(mu: sp.Expr) -> sp.Expr:
    return mu.evalf(6) if mu.is_Float else mu


def mercer(kernel: Kernel) -> Mercer:
    """The expansion of a kernel on a circle, the sphere or a bounded interval."""
    domain = kernel.domain
    if not isinstance(domain, Circle | Sphere) and not (
        isinstance(domain, Interval) and len(domain.ends) == 2
    ):
        raise UnsupportedError(
            f"Mercer's theorem needs a compact domain, and on {domain} the spectrum is in general continuous"
        )
    try:
        penalty = kernel.penalty
    except GreenkernError:
        return _of_formula(kernel)
    if not isinstance(domain, Interval) and penalty.is_diagonal and penalty.family != "variable":
        series = spectrum_of(penalty)
        psi = orthonormal_harmonics(domain, n) if isinstance(domain, Circle) else []
        return Mercer(
            kernel,
            partial(_by_degree, series.mu, partial(orthonormal_harmonics, domain)),
            series.mu(n),
            (*psi,),
        )
    if isinstance(domain, Interval) and (waves := standing.standing_waves(penalty)):
        return _of_waves(kernel, penalty, *waves)

    @cache
    def pairs(count: int) -> list[Pair]:
        _require_values(kernel)
        modes = ritz.converged(partial(ritz.of_penalty, penalty, kernel.null_space, count), count)
        return _listed(modes, None if penalty.symbol is None else [float(c) for c in penalty.L.coefficients])

    equation = standing.eigenvalue_equation(penalty)
    if equation is None or not equation.has(standing.omega):
        return Mercer(kernel, pairs, equation=equation)
    taken = {p.name for p in kernel.parameters}
    omega = parameter(next(name for i in itertools.count() if (name := f"omega{i or ''}") not in taken))
    mu = 1 / penalty.symbol.xreplace({s: omega**2})
    return Mercer(kernel, pairs, mu, (), equation.xreplace({standing.omega: omega}), omega)


def _of_waves(kernel: Kernel, penalty: Penalty, frequency: sp.Expr, waves: tuple[sp.Expr, ...]) -> Mercer:
    a, b = kernel.domain.sizes
    symbol = penalty.symbol.xreplace({s: frequency**2})
    has_constant = standing.has_constant(waves)

    def mu(degree: int) -> sp.Expr:
        if degree == 0:
            return standing.constant_eigenvalue(penalty) if has_constant else sp.S.Zero
        return sp.S.Zero if is_zero(symbol.subs(n, degree)) else 1 / symbol.subs(n, degree)

    def psi(degree: int) -> list[sp.Expr]:
        return [wave.subs(n, degree) for wave in waves] if degree else [1 / sp.sqrt(b - a)]

    return Mercer(kernel, partial(_by_degree, mu, psi), 1 / symbol, waves)


def _of_formula(kernel: Kernel) -> Mercer:
    """For a kernel whose operator is not known, from its values alone."""
    domain, form = kernel.domain, kernel.form
    if kernel.null_space or not (isinstance(domain, Interval) or form.isotropic):
        raise UnsupportedError("the expansion of this kernel needs its penalty, which is not known")

    @cache
    def pairs(count: int) -> list[Pair]:
        _require_values(kernel)
        if isinstance(domain, Interval):
            return _listed(
                ritz.converged(partial(ritz.of_kernel, form, domain.a, domain.b, count), count, 1e-14), None
            )
        return _by_quadrature(form, domain, count)

    return Mercer(kernel, pairs)


def _by_quadrature(form: Form, domain: Domain, count: int) -> list[Pair]:
    """Degrees are added until there are `count` terms, or the eigenvalues add up to the trace."""
    period = period_of(domain)
    least = count + 8 if period else 2 * math.isqrt(count) + 8
    for degrees in (range(least * 2**i) for i in range(4)):
        with ctx.workprec(128):
            found = harmonic_coefficients(form.profile, period, degrees, 64, 80)
            trace = float(form.profile(arb(0))) * float(period or 4 * sp.pi)
        mu = [sp.Float(float(c)) if c > 0 else sp.S.Zero for c in found]
        pairs = _by_degree(mu.__getitem__, partial(orthonormal_harmonics, domain), count, degrees)
        if len(pairs) == count or sum(value for value, _ in pairs) >= trace * (1 - 1e-12):
            return pairs
    raise UnsupportedError(f"the kernel's first {count} terms reach past the limit of degree {8 * least - 1}")


def _by_degree(
    mu: Callable[[int], sp.Expr],
    psi: Callable[[int], list[sp.Expr]],
    count: int,
    degrees: Iterable[int] | None = None,
) -> list[Pair]:
    every = ((mu(i), function) for i in degrees or itertools.count() if mu(i) != 0 for function in psi(i))
    return list(itertools.islice(every, count))


def _listed(modes: ritz.Modes, operator: list[float] | None) -> list[Pair]:
    return [(sp.Float(mu), modes.function(i, operator)) for i, mu in enumerate(modes.mu)]


def _require_values(kernel: Kernel) -> None:
    if kernel.parameters:
        names = ", ".join(map(str, kernel.parameters))
        raise UnsupportedError(f"this is found numerically, so give {names} a value with subs first")


def _over(a: sp.Expr, b: sp.Expr, functions: list[sp.Expr]) -> list[float]:
    start, half = ball(a).real, ball((b - a) / 2).real

    def values(function: sp.Expr, low: float, high: float) -> list[arb]:
        return [
            ball(function, {x: start + half * u}).real if low >= 0 else arb(0) for u in nodes(low, high, 56)
        ]

    return [float(half * integrate(partial(values, e), 56, (0, 2), end=2).value) for e in functions]


def _over_sphere(functions: list[sp.Expr]) -> list[float]:
    """Gauss's rule in the height and the trapezoidal rule around, refined until they agree."""
    coordinates, previous = Sphere().coordinates, None
    for size in (12, 18, 36, 72):
        total = np.zeros(len(functions))
        for height, weight in zip(*np.polynomial.legendre.leggauss(size), strict=True):
            for angle in np.arange(2 * size) * np.pi / size:
                point = (
                    *(math.sqrt(1 - height**2) * turn(angle) for turn in (math.cos, math.sin)),
                    float(height),
                )
                of = evaluator(dict(zip(coordinates, point, strict=True)))
                total += [weight * np.pi / size * float(of(e).real) for e in functions]
        if previous is not None and np.allclose(total, previous, 0, 1e-11 * abs(total).max() + 1e-14):
            return total.tolist()
        previous = total
    raise UnsupportedError("the quadrature does not converge")
