"""The sign of an expression in parameters, which SymPy can seldom settle."""

import sympy as sp

from ..balls import is_zero, sign
from ..symbols import trials


def steady_sign(expr: sp.Expr) -> int | None:
    """The sign of a real expression, or None if it differs between values of its symbols."""
    if expr.is_extended_positive or expr.is_extended_negative:
        return 1 if expr.is_extended_positive else -1
    if is_zero(expr):
        return 0
    # A zero among these is a value lost to cancellation, or a double root, which the factors would show.
    signs = {sign(expr, values) for values in trials(expr.free_symbols)} - {0}
    factors = (a.base for a in sp.Mul.make_args(sp.factor(expr)) if a.is_Pow and a.exp.is_even and a.exp > 0)
    return signs.pop() if len(signs) == 1 and all(steady_sign(base) for base in factors) else None
