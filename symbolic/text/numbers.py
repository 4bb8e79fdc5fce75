"""Exact numbers, and the limits that keep arithmetic on untrusted input quick."""

import math
import numbers
from collections.abc import Mapping, Sequence
from decimal import Decimal
from fractions import Fraction
from typing import Any

import sympy as sp
from flint import ctx

from ..balls import ball
from ..errors import ParseError

MAX_LENGTH = 10_000  # characters
MAX_NESTING = 40
MAX_ORDER = 64  # of P
MAX_DIGITS = 1000  # of a number or its reciprocal
MAX_POWER = 1000
MAX_INDEX = 200  # the order of a special function
MAX_TERMS = 5000  # of an expression when multiplied out


def exact(value: Any) -> sp.Expr:
    """A number or SymPy expression, with each float read as the decimal that it prints as."""
    if isinstance(value, sp.Expr):
        return value.xreplace({c: exact(float(c)) for c in value.atoms(sp.Float)})
    if isinstance(value, numbers.Rational) and not isinstance(value, bool):
        return sp.Rational(int(value.numerator), int(value.denominator))
    if isinstance(value, numbers.Real | Decimal) and not isinstance(value, bool):
        return decimal(str(value)) if math.isfinite(value) else sp.sympify(float(value))
    raise ParseError(f"expected a number, text or a SymPy expression, not {type(value).__name__}")


def decimal(text: str) -> sp.Rational:
    mantissa, _, exponent = text.lower().partition("e")
    if len(mantissa) > MAX_DIGITS or len(exponent) > 6 or abs(int(exponent or 0)) > MAX_DIGITS:
        raise ParseError(f"the number is past the limit of {MAX_DIGITS} digits")
    return exact(Fraction(text))


def bounded(value: sp.Expr) -> sp.Expr:
    """`value`, unless its constant factor is too large or too small to compute with."""
    constant = value.as_independent(*value.free_symbols, as_Add=False)[0]
    digits = _digits(constant)
    if not constant.is_Rational and constant.is_number and not constant.has(sp.oo, -sp.oo, sp.zoo, sp.nan):
        with ctx.workprec(64):
            size = abs(ball(constant)).upper()
            digits = max(digits, abs(float(size.log()) / math.log(10)) if size > 0 else 0)
    if digits > MAX_DIGITS:
        raise ParseError(f"a number is past the limit of {MAX_DIGITS} digits")
    return value


def _digits(value: sp.Expr) -> float:
    return max((math.log10(max(abs(c.p), c.q)) for c in value.atoms(sp.Rational)), default=0)


def require_small_power(base: sp.Expr, power: sp.Expr) -> None:
    """SymPy works out powers of numbers at once, so they are sized first."""
    reach = max(
        (
            abs(c)
            for c in (*power.atoms(sp.Rational), *(e.exp * power for e in base.atoms(sp.Pow)))
            if c.is_Rational
        ),
        default=0,
    )
    if base != sp.E and (reach > MAX_POWER or reach * _digits(base) > 2 * MAX_DIGITS):
        raise ParseError(f"the power is past the limits: exponent {MAX_POWER}, {MAX_DIGITS} digits")


def require_small_indices(name: str, indices: Sequence[sp.Expr]) -> None:
    if any(abs(c) > MAX_INDEX for index in indices for c in index.atoms(sp.Rational)):
        raise ParseError(f"the order or argument of {name} is past the limit of {MAX_INDEX}")


def expanded(value: sp.Expr) -> sp.Expr:
    """`value` multiplied out, unless that would take too many terms."""
    if _terms(value) > MAX_TERMS:
        raise ParseError(f"multiplied out, the expression is past the limit of {MAX_TERMS} terms")
    return sp.expand(value, power_exp=False, log=False)


def _terms(value: sp.Basic) -> int:
    """A bound on the number of terms: by counting products, or monomials if those are fewer."""
    if value.is_Add or value.is_Mul:
        count = (sum if value.is_Add else math.prod)(map(_terms, value.args))
    elif value.is_Pow and value.exp.is_Rational:
        n = int(abs(value.exp))
        count = math.comb(_terms(value.base) + n - 1, n) if n else _terms(value.base)
    else:
        count = max(map(_terms, value.args), default=1)
    symbols = value.free_symbols
    if count > MAX_TERMS and value.is_polynomial() and not value.atoms(sp.Function):
        count = min(count, math.prod(int(degree_bound(value, {v: 1})) + 1 for v in symbols))
    return min(count, MAX_TERMS + 1)


def degree_bound(value: sp.Basic, degrees: Mapping[Any, int]) -> Any:
    """A bound on the degree, found without multiplying out, when each symbol has the degree given."""
    if value.is_Add or value.is_Mul:
        return (max if value.is_Add else sum)(degree_bound(part, degrees) for part in value.args)
    if value.is_Pow and value.exp.is_Rational:
        return degree_bound(value.base, degrees) * abs(value.exp)
    return degrees.get(value, 0)
