"""Convergent integrals in closed form: by exact rules, or by SymPy and then confirmed by quadrature."""

from collections.abc import Callable, Iterator
from itertools import islice

import mpmath
import sympy as sp
from flint import acb, arb, ctx
from sympy.integrals.rationaltools import ratint

from ..balls import ball
from ..calculus.integrals import by_rules
from ..calculus.limits import is_finite
from ..calculus.terms import real_form, summed, terms
from ..effort import EFFORT, attempt, simplified
from ..errors import GreenkernError, UnsupportedError
from ..symbols import Values
from .membership import Membership

_u, _w = sp.Dummy("u", positive=True), sp.Dummy("w", positive=True)


def integral(g: sp.Expr, v: sp.Symbol, a: sp.Expr, b: sp.Expr, conditions: Membership) -> sp.Expr:
    """The integral of g, which is real and analytic on (a, b), and integrable where the conditions hold."""
    inward = [
        (g.subs(v, end + way * _u), _u, sp.S.Zero, b - a) for end, way in ((a, 1), (b, -1)) if end.is_finite
    ]
    for integrand in ((g, v, a, b), *inward):  # the rules know powers of the variable, not of v - a
        if (exact := by_rules(*integrand)) is not None:
            return real_form(exact)
    samples = list(islice(conditions.samples(sp.Tuple(g, a, b).free_symbols - {v}), 0, 12, 5))
    known = [quadrature(g, v, a, b, at) for at in samples]
    checks = [(at, value) for at, value in zip(samples, known, strict=True) if value is not None]
    for candidate in _candidates(g, v, a, b) if checks else ():
        value = attempt(candidate, EFFORT)
        if value is not None and (value := closed(value, checks)) is not None:
            return value
    about = f"; by quadrature it is {mpmath.nstr(checks[0][1], 15)}" if checks and not samples[0] else ""
    raise UnsupportedError(
        f"the integral of {g} over ({a}, {b}) is finite, but has no closed form here{about}"
    )


def closed(value: sp.Expr, checks: list[tuple[Values, mpmath.mpf]]) -> sp.Expr | None:
    """`value`, tidied, if it is a closed form that agrees with the numbers found another way."""
    value = sp.piecewise_fold(value)
    if isinstance(value, sp.Piecewise):
        (value, holds), (otherwise, _) = value.args[0], value.args[-1]
        # If SymPy gives up elsewhere, its condition is that of convergence, which is known.
        if holds.xreplace(checks[0][0]) != sp.true or not otherwise.has(sp.Integral, sp.Sum):
            return None
    if value.has(sp.Integral, sp.Sum, sp.meijerg, sp.Float, sp.RootSum, sp.exp_polar) or not is_finite(value):
        return None
    value = simplified(value, EFFORT // 3)
    try:
        with ctx.workprec(256):
            found = [(complex(ball(value, at)), float(number)) for at, number in checks]
    except GreenkernError:
        return None
    agrees = all(abs(got - want) <= 1e-11 * abs(want) + 1e-25 * (got == 0) for got, want in found)
    return value if agrees else None


def _candidates(g: sp.Expr, v: sp.Symbol, a: sp.Expr, b: sp.Expr) -> Iterator[Callable[[], sp.Expr | None]]:
    """Ways to ask SymPy, the quickest first."""
    if a.is_infinite or b.is_infinite:
        halves = (
            [g.subs(v, _u), g.subs(v, -_u)] if a == -b else [g.subs(v, b - _u if a.is_infinite else a + _u)]
        )
        g, v, a, b = sp.Add(*halves), _u, sp.S.Zero, sp.oo
    elif a.is_nonnegative:
        g, v = g.subs(v, _u), _u
    rational = g.rewrite((sp.sinh, sp.cosh, sp.tanh, sp.sech), sp.exp)
    rates = [sp.expand(e.exp).coeff(v) for e in rational.atoms(sp.exp) if e.has(v)]
    if rates and b is sp.oo and all(rate.is_real and (rate / rates[0]).is_Rational for rate in rates):
        unit = abs(rates[0]) * sp.gcd([rate / rates[0] for rate in rates])
        rational = rational.subs(v, -sp.log(v) / unit) / (unit * v)
        if rational.is_rational_function(v):
            yield lambda: _rational(rational, v, sp.S.Zero, sp.S.One)
    if b is sp.oo and g.is_rational_function(v):
        yield lambda: by_rules(sp.apart(sp.factor(g), v), v, a, b)
    roots = {p.base for p in g.atoms(sp.Pow) if p.exp.is_Rational and p.exp.q == 2 and p.base.has(v)}
    if b is sp.oo and len(roots) == 1 and not (shift := sp.expand((base := roots.pop()) - v**2)).has(v):
        root = sp.factor(g / v).subs(base, _w**2).subs(v, sp.sqrt(_w**2 - shift)) * _w
        yield lambda: _rational(root, _w, sp.sqrt(shift), sp.oo)
    if b is sp.oo:
        parts = [summed({key: c}) for key, c in terms(g, v).items()]
        yield lambda: sp.integrate(sp.factor(g), (v, a, b), meijerg=True)
        yield lambda: sp.Add(*(sp.integrate(part, (v, a, b), meijerg=True) for part in parts))
    yield lambda: sp.Add(*(sp.integrate(part, (v, a, b)) for part in sp.Add.make_args(sp.expand(g))))
    yield lambda: sp.integrate(sp.simplify(g), (v, a, b))


def _rational(g: sp.Expr, v: sp.Symbol, a: sp.Expr, b: sp.Expr) -> sp.Expr:
    """The integral of a rational function, from its antiderivative."""
    constant, rest = sp.factor(g).as_independent(v, as_Add=False)
    antiderivative = ratint(rest, v, real=True)
    upper = sp.limit(antiderivative, v, b) if b.is_infinite else antiderivative.subs(v, b)
    return constant * sp.re(upper - antiderivative.subs(v, a))


def numerically(g: sp.Expr, v: sp.Symbol, at: Values) -> Callable[[mpmath.mpf], mpmath.mpf]:
    """g as a function for mpmath, at a precision that outlasts cancellation."""
    fixed = g.xreplace(at)

    def value(point: mpmath.mpf) -> mpmath.mpf:
        for bits in (mpmath.mp.prec + 40, 1024):
            with ctx.workprec(bits):
                found = ball(fixed, {v: acb(arb(mpmath.mpf(point)))}).real
                if found.is_finite() and (found.rel_accuracy_bits() > mpmath.mp.prec or found.rad() < 1e-60):
                    return mpmath.mpf(found.mid())
        return mpmath.mpf(0)

    return value


def quadrature(g: sp.Expr, v: sp.Symbol, a: sp.Expr, b: sp.Expr, at: Values) -> mpmath.mpf | None:
    """The integral to about 14 digits, or None if the rule does not settle."""
    function = numerically(g, v, at)
    with mpmath.workdps(30):
        low, high = (
            mpmath.mpf(end.xreplace(at).evalf(30)) if end.is_finite else float(end) for end in (a, b)
        )
        centre = low if a.is_finite else high if b.is_finite else 0
        marks = [centre + side * 6**n for n in range(-1, 3) for side in (-1, 1)] + [centre]
        marks = [low, *sorted(mark for mark in marks if low < mark < high), high]
        value, error = mpmath.quad(function, marks, error=True, maxdegree=5)
        if error < 1e-14 * abs(value) or abs(value) + error < 1e-25:
            return value
        waves = [abs(sp.im(h.xreplace(at).coeff(v))) for _, h in terms(g, v) if h.has(sp.I)]
        if not (waves and (a.is_infinite or b.is_infinite)) or min(waves) == 0:
            return None
        tails = [
            lambda u, way=way: function(centre + way * u) for way, end in ((1, b), (-1, a)) if end.is_infinite
        ]
    with mpmath.workdps(18):
        period = 2 * mpmath.pi / mpmath.mpf(min(waves).evalf(20))
        return sum(mpmath.quadosc(tail, [0, mpmath.inf], zeros=lambda n: n * period) for tail in tails)
