"""Norms on the circle and the sphere, as sums of the symbol times squared coefficients."""

from collections import defaultdict
from collections.abc import Callable
from itertools import islice, pairwise

import mpmath
import sympy as sp

from ..calculus.integrals import by_rules
from ..calculus.terms import real_form, terms
from ..effort import EFFORT, attempt
from ..errors import UnsupportedError
from ..functionals import Functional
from ..penalty import Penalty
from ..symbols import coordinates, s, x
from .convergence import require_integrable
from .integrals import closed, numerically
from .line import Pieces
from .membership import Membership
from .polar import Polar, radius
from .written import powers


def _side_terms(penalty: Penalty, apply: Callable[[Functional], sp.Expr], conditions: Membership) -> sp.Expr:
    """Impose the constraints, and return the plus terms."""
    for constraint in penalty.where:
        conditions.zero(apply(constraint))
    return sp.Add(*(q.weight * apply(q.of) ** 2 for q in penalty.plus))


def circle_norm(penalty: Penalty, function: sp.Expr, conditions: Membership) -> sp.Expr:
    """period * the sum of symbol((2 pi n / period)^2) |c_n|^2."""
    period = penalty.domain.span[1]
    pieces, unit = Pieces.of(function, x, *penalty.domain.span), 2 * sp.pi / period
    pieces.require_smooth(1, conditions, periodic=True)
    plus = _side_terms(penalty, lambda functional: pieces.apply(functional, conditions), conditions)

    def energy(n: sp.Expr, c: sp.Expr) -> sp.Expr:
        return period * penalty.symbol.subs(s, (n * unit) ** 2) * sp.expand(c * c.subs(sp.I, -sp.I))

    modes = {(g, sp.cancel(h / (sp.I * unit * x))): c for (g, h), c in terms(function, x).items()}
    if all(g == 1 and n.is_Integer for g, n in modes):
        return plus + sp.Add(*(energy(n, c) for (_, n), c in modes.items()))

    def coefficient(n: sp.Expr) -> sp.Expr:
        spans = zip(pieces.formulas, pairwise(pieces.ends), strict=True)
        values = [by_rules(g * sp.exp(-sp.I * n * unit * x), x, a, b) for g, (a, b) in spans]
        if None in values:
            raise UnsupportedError(
                "the Fourier coefficients of the function are not known here, so neither is its norm"
            )
        return sp.Add(*values) / period

    # Low modes may resonate with the function's own waves. Beyond them each residue class has one formula.
    own = [abs(h / (unit * x)) for g in pieces.formulas for _, h in terms(g, x)]
    cycle = int(sp.ilcm(1, *(q.q for end in pieces.ends if (q := end / period).is_Rational)))
    first = int(max((n for n in own if n.is_Integer), default=0)) // cycle + 1
    if cycle > 12 or first > 64 or not all((end / period).is_Rational for end in pieces.ends):
        raise UnsupportedError("the norm's Fourier series cannot be summed here")
    total = sp.Add(
        *((2 if n else 1) * energy(sp.Integer(n), coefficient(sp.Integer(n))) for n in range(first * cycle))
    )
    j = sp.Dummy("j", integer=True, positive=True)
    tails = []
    for n in (cycle * j + residue for residue in range(cycle)):
        c = coefficient(n).replace(sp.exp, lambda u: sp.exp(sp.expand(u)).expand())
        tails.append(2 * sp.factor(energy(n, sp.factor(c))))
        require_integrable(tails[-1].subs(j, radius), radius, sp.Integer(first), sp.oo, conditions)
    return plus + total + sp.Add(*(_series(tail, j, first, conditions) for tail in tails))


def _series(term: sp.Expr, j: sp.Symbol, first: int, conditions: Membership) -> sp.Expr:
    """A convergent sum from SymPy, confirmed by extrapolating the partial sums."""
    samples = islice(conditions.samples(term.free_symbols - {j}), 0, 12, 5)
    with mpmath.workdps(20):
        checks = [
            (at, mpmath.nsum(numerically(term, j, at), [first, mpmath.inf], method="r")) for at in samples
        ]
    value = attempt(lambda: sp.summation(term, (j, first, sp.oo)), EFFORT)
    if value is None or not checks or (value := closed(value, checks)) is None:
        raise UnsupportedError("the norm is finite, but its Fourier series has no closed form here")
    return value


def sphere_norm(penalty: Penalty, function: sp.Expr, conditions: Membership) -> sp.Expr:
    """The sum of symbol(n (n + 1)) times the squared L2 norm of the part of degree n."""
    xs, polar = coordinates(3), Polar(3)
    if not function.is_polynomial(*xs):
        return _zonal_norm(penalty, function, conditions)

    def over_sphere(g: sp.Expr) -> sp.Expr:
        return polar.shell(g).subs(radius, 1)

    plus = _side_terms(penalty, lambda functional: over_sphere(functional.density * function), conditions)
    parts = _harmonics(function).items()
    return plus + sp.Add(*(penalty.symbol.subs(s, n * (n + 1)) * over_sphere(part**2) for n, part in parts))


def _harmonics(polynomial: sp.Expr) -> dict[int, sp.Expr]:
    """The spherical harmonics of each degree whose sum is the polynomial on the unit sphere."""
    xs = coordinates(3)
    square, left, parts = sp.Poly(sum(c**2 for c in xs), *xs), defaultdict(lambda: sp.S.Zero), {}
    for index, c in sp.Poly(polynomial, *xs).terms():
        left[sum(index)] += c * sp.prod(v**n for v, n in zip(xs, index, strict=True))
    for n in range(max(left), -1, -1):
        # A form p of degree n has the harmonic part sum c_j |x|^2j Laplacian^j p.
        term, lower = sp.Poly(left[n], *xs), sp.Poly(0, *xs)
        for j in range(1, n // 2 + 1):
            term = sum((term.diff((c, 2)) for c in xs), sp.Poly(0, *xs)) * sp.Rational(
                -1, 2 * j * (2 * n - 2 * j + 1)
            )
            lower += square ** (j - 1) * term
        parts[n] = sp.expand(left[n] + (square * lower).as_expr())
        left[n - 2] -= lower.as_expr()
    return {n: part for n, part in parts.items() if part != 0}


def _zonal_norm(penalty: Penalty, function: sp.Expr, conditions: Membership) -> sp.Expr:
    """For a function of one coordinate z, the Laplacian is d/dz (1 - z^2) d/dz."""
    z, *others = Polar(3).used(function)
    if others or penalty.order is None:
        raise UnsupportedError(
            "on the sphere, norms are found for polynomials, "
            "and for functions of one coordinate if L is differential"
        )
    pieces = Pieces.of(function, z, -sp.S.One, sp.S.One)
    pieces.require_smooth(penalty.order, conditions)

    def square(g: sp.Expr, order: int) -> sp.Expr:
        for _ in range(order // 2):
            g = sp.factor(((1 - z**2) * g.diff(z)).diff(z))
        return 2 * sp.pi * ((1 - z**2) * g.diff(z) ** 2 if order % 2 else g**2)

    # The lower orders too: they rule out a logarithm at a pole, whose Laplacian holds a delta.
    for order in range(1, penalty.order + 1):
        pieces.require_finite(lambda g, order=order: square(g, order), conditions)
    plus = _side_terms(
        penalty, lambda c: 2 * sp.pi * pieces.integral(lambda g: c.density * g, conditions), conditions
    )
    value = pieces.integral(
        lambda g: sp.Add(*(c * square(g, j) for j, c in powers(penalty.symbol))), conditions
    )
    return plus + real_form(value)
