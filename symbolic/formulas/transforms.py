"""The Fourier transform of a radial function on R^d, as a function of s = |k|^2.

The transform is the integral of phi(|x|) exp(-i k.x), so a kernel's spectrum is 1/symbol. A few pairs
(Bessel K, Gaussian, inverse multiquadric, sech), linearity and multiplication by r^2 give all that is here.
"""

from functools import lru_cache

import sympy as sp

from ..balls import is_zero
from ..calculus.bessel import macdonald
from ..calculus.signs import steady_sign
from ..calculus.terms import power_apart, summed, terms
from ..symbols import r, s

Pair = tuple[sp.Expr, sp.Expr]  # a function of r, and its transform


@lru_cache(maxsize=128)
def transform_pairs(formula: sp.Expr, d: int) -> tuple[Pair, ...] | None:
    """The terms of `formula`, each with its transform; None if the rules do not cover them all."""
    parts = terms(formula, r)
    # On the line a wave shifts a Gaussian's transform. That rule needs the same formula on both sides of 0.
    gaussian = summed({(g, h): c for (g, h), c in parts.items() if h.has(r**2)})
    whole_line = d == 1 and is_zero(gaussian - gaussian.subs(r, -r))
    found = [(c * g * sp.exp(h), c, _term(g, h, d, whole_line)) for (g, h), c in parts.items()]
    if not found or any(value is None for *_, value in found):
        return None
    return tuple((term, c * value) for term, c, value in found)


@lru_cache(maxsize=128)
def spectrum(formula: sp.Expr, d: int) -> sp.Expr | None:
    """The transform of formula(r) on R^d, or None.

    >>> spectrum(sp.exp(-r), 1)
    2/(_s + 1)
    """
    if (pairs := transform_pairs(formula, d)) is None:
        return None
    total = factored(sp.Add(*(_real_part(value) for _, value in pairs)))
    return min(total, _rationalised(total), key=sp.count_ops) if total.is_rational_function(s) else total


def _rationalised(total: sp.Expr) -> sp.Expr:
    """A rational function with conjugate factors multiplied out, which may rid it of square roots."""
    if not any(p.exp == sp.S.Half and (p.base.is_Add or p.base.is_number) for p in total.atoms(sp.Pow)):
        return total
    above, below = (sp.Poly(part, s) for part in sp.fraction(total))

    def over(polynomial: sp.Poly, lead: sp.Expr) -> sp.Expr:
        return sp.factor(sum(sp.factor(sp.radsimp(c / lead)) * s**n for (n,), c in polynomial.terms()))

    return over(above, below.LC()) / over(below, below.LC())


def _real_part(value: sp.Expr) -> sp.Expr:
    """The real part of a rational function of s; the imaginary parts of a real formula's terms cancel."""
    if not (value.has(sp.I) and value.is_rational_function(s)):
        return value
    numerator, denominator = (sp.expand(part, complex=True) for part in sp.fraction(sp.together(value)))
    (a, b), (c, d) = (part.as_real_imag() for part in (numerator, denominator))
    return sp.expand(a * c + b * d) / sp.factor(sp.expand(c**2 + d**2))


def factored(expr: sp.Expr) -> sp.Expr:
    """`expr` in factors, with each fractional power of a polynomial in s kept whole."""
    roots: dict[sp.Expr, sp.Symbol] = {}

    def hide(power: sp.Expr) -> sp.Expr:
        whole = sp.floor(power.exp.as_coeff_Add()[0]) if power.is_Pow else 0
        part = power.base ** (power.exp - whole) if power.is_Pow else power
        return roots.setdefault(part, sp.Dummy(positive=not part.has(sp.I) or None)) * power.args[0] ** whole

    def is_root(e: sp.Expr) -> bool:
        return e.has(s) and (isinstance(e, sp.exp) or e.is_Pow and not e.exp.is_Integer)

    hidden = expr.xreplace({e: hide(e) for e in expr.atoms(sp.Pow, sp.exp) if is_root(e)})
    hidden = sp.factor(hidden)
    if (k := roots.get(sp.sqrt(s))) is not None:
        hidden = sp.factor(hidden.subs(s, k**2))
    return sp.powsimp(hidden.xreplace({symbol: part for part, symbol in roots.items()}), combine="exp")


def _term(g: sp.Expr, h: sp.Expr, d: int, whole_line: bool) -> sp.Expr | None:
    rest, n = power_apart(g, r)
    if not h.is_polynomial(r) or sp.degree(h, r) > 2:
        return None
    a, b, plain = -h.coeff(r, 2), -h.coeff(r, 1), not rest.has(r)
    if plain and a.is_positive and whole_line and b != 0 and n.is_Integer and n >= 0:
        k = sp.Dummy(real=True)
        shifted = sp.sqrt(sp.pi / a) * sp.exp(sp.expand((b + sp.I * k) ** 2 / (4 * a)))
        return (sp.I**n * shifted.diff(k, n)).subs(k, sp.sqrt(s))
    if plain and a.is_positive and b == 0:
        return _times_power((sp.pi / a) ** sp.Rational(d, 2) * sp.exp(-s / (4 * a)), n, d)
    if plain and a == 0 and n.is_Integer and steady_sign(b) == 1:
        # exp(-b r) = sqrt(2 b r / pi) K_1/2(b r), and multiplying by r is minus the derivative in b.
        nu, rate = sp.S.Half if n >= 0 else -sp.S.Half, sp.Dummy(positive=True)
        value = _bessel(nu, rate, sp.S.Zero, d, sp.sqrt(2 / sp.pi) * rate ** (nu + sp.S.Half))
        if value is None or not -1 <= n <= 128:
            return None
        return ((-1) ** max(n, 0) * value.diff(rate, max(n, 0))).xreplace({rate**2: sp.expand(b**2), rate: b})
    if h.has(r):
        return None
    if isinstance(rest, sp.besselk) and (rate := rest.args[1] / r).is_positive and not rate.has(r):
        options = (_bessel(nu, rate, n - nu, d, rate**nu) for nu in (rest.args[0], -rest.args[0]))
        return next((value for value in options if value is not None), None)
    if d == 1 and (rest.func is sp.sech or (1 / rest).func is sp.cosh):
        rate = (rest if rest.func is sp.sech else 1 / rest).args[0] / r
        known = rate.is_positive and not rate.has(r)
        return _times_power(sp.pi / rate / sp.cosh(sp.pi * sp.sqrt(s) / (2 * rate)), n, d) if known else None
    return _multiquadric(rest, n, d)


def _bessel(nu: sp.Expr, a: sp.Expr, extra: sp.Expr, d: int, scale: sp.Expr) -> sp.Expr | None:
    """The transform of scale * r^extra * (r / a)^nu K_nu(a r)."""
    order = nu + sp.Rational(d, 2)
    if not order.is_positive:
        return None
    constant = scale * 2 ** (nu + d - 1) * sp.pi ** sp.Rational(d, 2) * sp.gamma(order)
    return _times_power(constant * (sp.expand(a**2) + s) ** -order, extra, d)


def _multiquadric(g: sp.Expr, n: sp.Expr, d: int) -> sp.Expr | None:
    """The transform of r^n g, where g is (c + r^2)^-beta or, by partial fractions, a sum of such."""
    base, power = g.as_base_exp()
    quadratic = (
        base.is_polynomial(r) and sp.degree(base, r) == 2 and (base := sp.expand(base)).coeff(r, 1) == 0
    )
    if g.is_rational_function(r) and not (quadratic and n == 0) and n.is_Integer:
        u = sp.Dummy()
        if not (even := sp.factor(g * r**n).subs(r, sp.sqrt(u))).is_rational_function(u):
            return None
        parts = terms(sp.apart(even, u).subs(u, r**2), r)
        if len(parts) > 1 or next(iter(parts))[0] != g * r**n:
            return _sum([(c, _multiquadric(part, sp.S.Zero, d)) for (part, _), c in parts.items()])
    if not (
        quadratic and power.is_negative and base.coeff(r, 2).is_positive and base.coeff(r, 0).is_positive
    ):
        return None
    if not (n + 2 * power).is_negative:  # what does not decay has a delta, or worse, at k = 0
        return None
    beta, width, k = -power, sp.sqrt(base.coeff(r, 0) / base.coeff(r, 2)), sp.Dummy(positive=True)
    nu = beta - sp.Rational(d, 2)
    value = 2 ** (1 - beta) / sp.gamma(beta) * (k / width) ** nu * macdonald(nu, width * k)
    constant = (2 * sp.pi) ** sp.Rational(d, 2) * base.coeff(r, 2) ** power
    return _times_power(constant * value.subs(k, sp.sqrt(s)), n, d)


def _sum(parts: list[tuple[sp.Expr, sp.Expr | None]]) -> sp.Expr | None:
    return None if any(value is None for _, value in parts) else sp.Add(*(c * v for c, v in parts))  # pyright: ignore


def _times_power(transform: sp.Expr, n: sp.Expr, d: int) -> sp.Expr | None:
    """Multiplying by r^2 is minus the Laplacian in k."""
    if not (n.is_Integer and n.is_even and 0 <= n <= 128):
        return None
    for _ in range(n // 2):
        transform = factored(-4 * s * transform.diff(s, 2) - 2 * d * transform.diff(s))
    return transform
