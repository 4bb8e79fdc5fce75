"""Powers that SymPy must not evaluate: long fractional ones of numbers, and odd ones of |u|."""

from collections.abc import Callable
from typing import Any

import sympy as sp
from flint import acb

from .balls import Atom
from .symbols import Values, r, x, y

LONG = 10_000  # SymPy writes n^(p/q) through integers of up to max(p, q) times as many digits as n


class Power(Atom):
    """base^exponent for a positive number, left as it stands."""

    is_positive = True

    def ball(self, of: Callable[[sp.Basic], acb]) -> acb:
        return of(self.args[0]) ** of(self.args[1])

    def _sympystr(self, printer: Any) -> str:
        return "({})**({})".format(*map(printer.doprint, self.args))

    def _latex(self, printer: Any, exp: str | None = None) -> str:
        text = r"\left({}\right)^{{{}}}".format(*map(printer.doprint, self.args))
        return text if exp is None else rf"\left({text}\right)^{{{exp}}}"


def substituted(expr: sp.Expr, values: Values) -> sp.Expr:
    """`expr` at the values, in a time that does not grow with its exponents.

    >>> substituted(x ** sp.Rational("0.999999999"), {x: sp.Integer(12)})
    (12)**(999999999/1000000000)
    """
    kept = {}
    for power in expr.atoms(sp.Pow):
        if power.exp.is_Rational and max(abs(power.exp.p), power.exp.q) > LONG and power.has(*values):
            base = substituted(power.base, values)
            if base.is_number and base.is_positive and base != 1:
                kept[power] = Power(base, power.exp)
    return expr.xreplace({**values, **kept})


def absolute_powers(expr: sp.Expr) -> sp.Expr:
    """With u^2 |u| written as |u|^3, which SymPy would undo if it were left to evaluate."""
    if not (expr.is_Add or expr.is_Mul):
        return expr
    parts = [absolute_powers(part) for part in expr.args]
    for even in (part for part in expr.args if expr.is_Mul and part.is_Pow and part.exp.is_even):
        if even.exp.is_positive and (size := sp.Abs(even.base, evaluate=False)) in parts:
            parts.remove(even)
            parts[parts.index(size)] = sp.Pow(size, even.exp + 1, evaluate=False)
    return expr if parts == list(expr.args) else expr.func(*parts, evaluate=False)


def in_x_and_y(expr: sp.Expr) -> sp.Expr:
    """With |x - y| for r."""
    return absolute_powers(expr.xreplace({r: sp.Abs(x - y)}))
