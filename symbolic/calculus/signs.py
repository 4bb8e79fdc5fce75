"""The sign of an expression in parameters, which SymPy can seldom settle."""

import sympy as sp

from ..balls import is_zero, sign
from ..symbols import trials
from .pieces import switches

FAR = 10**100  # a rational function is cheap to evaluate this far out


def steady_sign(expr: sp.Expr) -> int | None:
    """The sign of a real expression, or None if it differs between values of its symbols.

    >>> a = sp.Symbol("a", positive=True)
    >>> steady_sign(a**2 - a + 1), steady_sign((a - 200) * (a - 201))
    (1, None)
    >>> b = sp.Symbol("b", positive=True)
    >>> steady_sign(a**2 - a * b + b**2), steady_sign(a**2 + b**2 - 2 * a - 2 * b + 2)
    (1, None)
    """
    if expr.is_extended_positive or expr.is_extended_negative:
        return 1 if expr.is_extended_positive else -1
    # Across a kink, being zero at some values says nothing about the others.
    kinked = any(steady_sign(switch) is None for switch in switches(expr))
    if is_zero(expr):
        return None if kinked else 0
    reach = FAR if expr.is_rational_function() else 10**6
    signs = {sign(expr, values) for values in trials(expr.free_symbols, reach)}
    if not kinked:
        signs -= {0}  # a value lost to cancellation, or a double root, which the factors show
    return signs.pop() if len(signs) == 1 and not _has_root(expr) else None


def _has_root(expr: sp.Expr) -> bool:
    """Whether a factor vanishes somewhere, perhaps between the values that are tried."""
    if len(symbols := expr.free_symbols) == 1 and expr.is_polynomial(*symbols):
        polynomial, (v,) = sp.Poly(expr, *symbols), symbols
        if polynomial.domain in (sp.ZZ, sp.QQ) and v.is_positive:
            return polynomial.terms_gcd()[1].count_roots(0) > 0
    powers = [factor.as_base_exp() for factor in sp.Mul.make_args(sp.factor(expr)) if factor.free_symbols]
    bases = [base for base, power in powers if power.is_Integer and power > 0 and not base.has(sp.I)]
    is_irreducible = len(powers) == 1 and powers[0][1] == 1
    if not is_irreducible:
        return not all(map(steady_sign, bases))
    return (
        len(symbols) > 1 and all(v.is_positive for v in symbols) and not _polya(sp.numer(sp.together(expr)))
    )


def _polya(expr: sp.Expr) -> bool:
    """False for a polynomial p unless some p (1 + a + b + ...)^N has terms of one sign (Polya, 1928)."""
    symbols = sorted(expr.free_symbols, key=str)
    if not (symbols and expr.is_polynomial(*symbols)) or (p := sp.Poly(expr, *symbols)).domain not in (
        sp.ZZ,
        sp.QQ,
    ):
        return True
    factor = sp.Poly(sum(symbols) + int(not p.is_homogeneous), *symbols)
    for _ in range(40):
        if len({c > 0 for c in p.coeffs()}) == 1:
            return True
        if p.length() > 2000:
            break
        p *= factor
    return False
