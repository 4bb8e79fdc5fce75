"""Short forms of expressions that an identity makes far simpler than they look."""

from functools import lru_cache

import sympy as sp
from flint import arb_mat, ctx

from ..balls import ball, is_zero
from ..calculus.limits import is_finite
from ..calculus.terms import real_form
from ..effort import simplified
from ..symbols import x

SPECIAL = (sp.besselj, sp.bessely, sp.besseli, sp.besselk, sp.airyai, sp.airybi, sp.hyper)
_POWERS = range(-4, 5)


@lru_cache(maxsize=512)
def collapsed(expr: sp.Expr) -> sp.Expr:
    """A short form of an expression that is expected to collapse."""
    if is_zero(expr):
        return sp.S.Zero
    if expr.has(x) and is_zero(expr.diff(x)):
        expr = next(value for n in (0, 1, 2, sp.Rational(7, 5)) if is_finite(value := expr.subs(x, n)))
    if expr.has(*SPECIAL):
        return _laurent(expr) or expr
    expr = sp.factor(expr)
    if len(expr.atoms(sp.Function)) > 1:
        expr = min(expr, real_form(sp.cancel(sp.expand(expr.rewrite(sp.exp)))), key=sp.count_ops)
    if len(expr.atoms(sp.Function)) > 1 or any(not p.exp.is_number for p in expr.atoms(sp.Pow)):
        expr = simplified(expr, 200_000)
    return expr


def _laurent(expr: sp.Expr) -> sp.Expr | None:
    """A sum of rational multiples of powers of x that equals `expr`: SymPy knows no Wronskians."""
    if expr.free_symbols - {x}:
        return None
    points = [1 + sp.Rational(n, 16) for n in range(len(_POWERS))]
    with ctx.workprec(512):
        powers = arb_mat([[ball(p**n).real for n in _POWERS] for p in points])
        found = powers.solve(arb_mat([[ball(expr, {x: p}).real] for p in points])).entries()
    if not all(c.is_finite() for c in found):
        return None
    guess = sp.Add(
        *(sp.Rational(float(c)).limit_denominator(10**6) * x**n for c, n in zip(found, _POWERS, strict=True))
    )
    return guess if is_zero(expr - guess) else None
