"""The sign of a symbol on the spectrum of -Laplacian: all s >= 0, or a compact domain's eigenvalues."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import sympy as sp
from flint import arb, ctx, fmpq, fmpq_poly

from ..balls import ZERO_BITS, ball, midpoint
from ..domains import Circle, Domain, Sphere
from ..errors import NoKernelError, UnsupportedError
from ..symbols import Values, extremes, generic_values, parameters_of, s
from ..text import to_text
from .series import eigenvalue, period_of
from .symbol import OCTAVES, sampled

__all__ = ["Positivity", "is_nonnegative", "require_positive"]

Zeros = tuple[sp.Rational, ...]

TRIALS = 24  # sets of parameter values


@dataclass(frozen=True)
class Positivity:
    """The symbol is nowhere negative when the parameters have `values`; `notes` say if that was a choice.

    `zeros` are where it then vanishes: degrees on a circle or the sphere, else approximate values of s.
    """

    values: Values
    notes: tuple[str, ...]
    zeros: Zeros


def require_positive(
    symbol: sp.Expr, domain: Domain, first: int = 0, accept: Callable[[Values, Zeros], bool] = lambda *_: True
) -> Positivity:
    """Refuse a symbol that is negative or not real somewhere on the spectrum, whatever its parameters.

    On a circle or the sphere only the degrees from `first` on count. Any interval stands for the line.
    Parameter values for which `accept(values, zeros)` is true are preferred.

    >>> require_positive(s * (s - 2), Sphere()).zeros
    (0, 1)
    """
    parameters = parameters_of(symbol, *domain.sizes)
    evident, good, faults = _is_evidently_nonnegative(symbol), [], []
    for seed in range(TRIALS if parameters else 1):
        values = generic_values(parameters, seed)
        zeros, fault = _signs(symbol.xreplace(values), domain.subs(values), first)
        if fault:
            faults.append(fault)
        elif not good or not good[-1][0]:
            good.append((accept(values, zeros), values, zeros))
        if good and good[-1][0] and (evident or faults):
            break
    if good and not (evident or faults) and symbol.is_rational_function():  # as for 1000 - a
        far = (_signs(symbol.xreplace(at), domain.subs(at), first) for at in extremes(parameters))
        faults = [fault for _, fault in far if fault]
    named = to_text(symbol.xreplace({s: sp.Symbol("|k|", positive=True) ** 2}))
    if not good:
        tried = " for all the values of the parameters that were tried" if parameters else f" {faults[0]}"
        raise NoKernelError(
            f"the symbol of L, {named}, is negative or not real{tried}, so the penalty is not positive"
        )
    note = f"Only for parameters that keep the symbol {named} positive; some values do not."
    _, values, zeros = good[-1] if good[-1][0] else good[0]
    return Positivity(values, (note,) if faults else (), zeros)


def is_nonnegative(symbol: sp.Expr) -> bool:
    """Whether `symbol`, which has no parameters, is real and nonnegative for every s >= 0."""
    return not _signs(symbol, None, 0)[1]


def _is_evidently_nonnegative(symbol: sp.Expr) -> bool:
    return bool(symbol.is_nonnegative or symbol.is_polynomial(s) and sp.expand(symbol).is_nonnegative)


def _signs(symbol: sp.Expr, domain: Domain | None, first: int) -> tuple[Zeros, str]:
    """The zeros on the spectrum, and a place where the symbol is not >= 0, in words."""
    marks = sorted(_landmarks(symbol))
    if isinstance(domain, Circle | Sphere):
        # The sign is constant between landmarks, so the degrees next to them are enough.
        period = period_of(domain)
        unit = sp.Rational(eigenvalue(period, 1).evalf(60)) if period else 1
        near = {math.isqrt(int(mark / unit)) + i for mark in marks for i in (-1, 0, 1, 2)}
        degrees = [n for n in sorted(near | {first, first + 1}) if n >= first]
        places = {sp.Integer(n): (eigenvalue(period, n), f"on the harmonics of degree {n}") for n in degrees}
        zeros = []
    else:
        ends = [sp.S.Zero, *marks, 2 * max(marks, default=sp.S.One)]
        between = [(a + b) / 2 for a, b in pairwise(ends)]
        places = {u: (u, f"at |k| = {sp.sqrt(u.evalf(4))}") for u in between}
        zeros = [sp.S.Zero] * (symbol.subs(s, 0) == 0) + [u for u in marks if _dips(symbol, u)]
    # Exact values find zeros under a root, but SymPy would work out 2^s for an s of a hundred digits.
    exact = not any(e.exp.has(s) for e in symbol.atoms(sp.Pow, sp.exp) if e.has(sp.log) or e.is_Pow)
    with ctx.workprec(ZERO_BITS):
        for label, (at, words) in places.items():
            value = ball(symbol.xreplace({s: at})) if exact else ball(symbol, {s: at})
            if value.is_finite() and (value.real < 0 or 0 not in value.imag):
                return (), words
            if value.is_finite() and 0 in value:
                zeros.append(label)
    return tuple(zeros), ""


def _dips(symbol: sp.Expr, mark: sp.Rational) -> bool:
    """Whether the symbol falls to zero at a landmark, which is far more accurate than these steps."""
    with ctx.workprec(ZERO_BITS):
        near, nearer = (abs(ball(symbol, {s: mark * (1 + sp.S(2) ** -bits)})) for bits in (30, 45))
    return bool(nearer < 0.9 * near)


def _landmarks(expr: sp.Expr) -> set[sp.Rational]:
    """Close approximations to every s > 0 at which `expr`, or a base in it, may vanish or change sign."""
    if not expr.has(s) or expr == s or isinstance(expr, sp.exp) or expr.is_positive:
        return set()
    if expr.is_Mul:
        return set().union(*map(_landmarks, expr.args))
    if expr.is_Pow or isinstance(expr, sp.Abs):
        return _landmarks(expr.args[0])
    if expr.xreplace({s: sp.Dummy(positive=True)}).is_positive:
        return set()
    if expr.is_polynomial(s):
        return _positive_roots(expr)
    return _crossings(expr).union(*(_landmarks(e.base) for e in expr.atoms(sp.Pow)))


def _positive_roots(polynomial: sp.Expr) -> set[sp.Rational]:
    # Repeated roots are divided out exactly: rounding the coefficients would split them or hide them.
    coefficients = sp.Poly(polynomial, s, extension=True).sqf_part().all_coeffs()[::-1]
    with ctx.workprec(256):
        exact = [c if c.is_Rational else midpoint(ball(c).real) for c in coefficients]
        found: Any = fmpq_poly([fmpq(c.p, c.q) for c in exact]).complex_roots()
        return {midpoint(root.real) for root, _ in found if root.imag.is_zero() and root.real > 0}


def _crossings(expr: sp.Expr) -> set[sp.Rational]:
    """Sign changes and touching zeros of a transcendental function, from a grid and its local minima."""
    value, found = sampled(expr), set()
    with ctx.workprec(160):
        steps = [*range(-8 * OCTAVES, -160, 8), *range(-160, 160), *range(160, 8 * OCTAVES, 8)]
        grid = [(u, value(u)) for u in ((arb(4) ** (arb(i) / 8)).mid() for i in steps)]
        if expr.has(sp.sin, sp.cos) and any(v.is_finite() and 0 in v and v.rad() > 0.5 for _, v in grid):
            raise UnsupportedError("the symbol oscillates too fast for its sign to be determined")
        for (a, before), (_, here), (b, after) in zip(grid, grid[1:], grid[2:], strict=False):
            if abs(here) < abs(before) and abs(here) < abs(after) or before * after < 0:
                if len(found) > 64:
                    raise UnsupportedError("the symbol oscillates, so its sign cannot be determined")
                for _ in range(150):  # ternary search for the least value, or for the crossing
                    u, v = ((2 * a + b) / 3).mid(), ((a + 2 * b) / 3).mid()
                    gap = abs(value(u)) - abs(value(v)) if before * after < 0 else value(u) - value(v)
                    a, b = (a, v) if gap.mid() < 0 else (u, b)
                found.add(midpoint(a))
                if value(a) < 0:  # a narrow dip: make its bottom a point between two landmarks
                    found |= {midpoint(a) * (1 + sp.S(2) ** -70)}
    return found
