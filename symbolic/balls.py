"""Ball arithmetic: the value of an exact expression with a proven radius, at any precision."""

import math
import operator
from collections.abc import Callable, Iterable, Mapping
from functools import reduce
from typing import Any, TypeVar

import sympy as sp
from flint import acb, acb_mat, arb, arb_mat, ctx, fmpq

from .errors import UnsupportedError
from .symbols import generic_values, parameters_of, trials

__all__ = ["Atom", "ball", "evaluator", "is_zero", "midpoint", "sign", "to_accuracy"]

MAX_BITS = 1 << 15
ZERO_BITS = 512  # what cancels to this many bits at generic parameter values is taken to be zero

KINKS = (sp.Abs, sp.sign, sp.Heaviside, sp.Min, sp.Max, sp.Piecewise, sp.floor, sp.ceiling)
T = TypeVar("T")


class Atom(sp.Function):
    """An exact number that is defined by an equation, and knows its own ball."""

    def ball(self, of: Callable[[sp.Basic], acb]) -> acb:
        """The value at the current precision; `of` evaluates the arguments."""
        raise NotImplementedError

    def _eval_evalf(self, prec: int) -> sp.Expr | None:
        if self.free_symbols:
            return None
        value = to_accuracy(lambda: ball(self), prec + 8)
        real, imaginary = (
            sp.S.Zero if 0 in part else sp.Float(midpoint(part), precision=prec)
            for part in (value.real, value.imag)
        )
        return real + sp.I * imaginary


def midpoint(value: arb) -> sp.Rational:
    """The centre of a ball, exactly."""
    mantissa, exponent = value.mid().man_exp()
    return int(mantissa) * sp.Integer(2) ** int(exponent)


def _method(name: str) -> Callable[..., acb]:
    """SymPy puts a special function's orders first and its argument last."""
    return lambda *args: getattr(args[-1], name)(*args[:-1])


def _step(u: acb) -> acb:
    return acb((u.real.sgn() + 1) / 2)


_SAME_NAME = """exp log sin cos tan cot sec csc sinh cosh tanh coth sech csch asin acos atan asinh acosh atanh
    gamma digamma erf erfc erfi sinc conjugate elliptic_k elliptic_e polylog expint polygamma"""
_RENAMED = """besselj=bessel_j bessely=bessel_y besseli=bessel_i besselk=bessel_k
    airyai=airy_ai airybi=airy_bi
    Ei=ei Si=si Ci=ci Shi=shi Chi=chi loggamma=lgamma uppergamma=gamma_upper lowergamma=gamma_lower
    legendre=legendre_p hermite=hermite_h laguerre=laguerre_l chebyshevt=chebyshev_t chebyshevu=chebyshev_u
    gegenbauer=gegenbauer_c assoc_laguerre=laguerre_l jacobi=jacobi_p LambertW=lambertw"""

FUNCTIONS: dict[Any, Callable[..., acb]] = {
    **{getattr(sp, name): _method(name) for name in _SAME_NAME.split()},
    **{getattr(sp, pair.split("=")[0]): _method(pair.split("=")[1]) for pair in _RENAMED.split()},
    sp.Abs: lambda u: acb(abs(u)),
    sp.re: lambda u: acb(u.real),
    sp.im: lambda u: acb(u.imag),
    sp.arg: lambda u: acb(u.arg()),
    sp.sign: lambda u: acb(u.real.sgn()),
    sp.floor: lambda u: acb(u.real.floor()),
    sp.ceiling: lambda u: acb(u.real.ceil()),
    sp.Mod: lambda u, v: u - v * (u / v).real.floor(),
    sp.Min: lambda *args: acb(reduce(arb.min, (u.real for u in args))),
    sp.Max: lambda *args: acb(reduce(arb.max, (u.real for u in args))),
    sp.Heaviside: lambda u, at_zero: at_zero if u.is_zero() else _step(u),
    sp.acot: lambda u: (1 / u).atan(),
    sp.acoth: lambda u: (1 / u).atanh(),
    sp.atan2: lambda v, u: acb(arb.atan2(v.real, u.real)),
    sp.factorial: lambda n: (n + 1).gamma(),
    sp.binomial: lambda n, k: (n + 1).gamma() * (k + 1).rgamma() * (n - k + 1).rgamma(),
    sp.beta: lambda a, b: a.gamma() * b.gamma() * (a + b).rgamma(),
    sp.zeta: acb.zeta,
    sp.lerchphi: acb.lerch_phi,
    sp.airyaiprime: lambda u: u.airy_ai(derivative=1),
    sp.airybiprime: lambda u: u.airy_bi(derivative=1),
}

_CONSTANTS: dict[sp.Basic, Callable[[], Any]] = {
    sp.pi: arb.pi,
    sp.E: arb.const_e,
    sp.I: lambda: acb(0, 1),
    sp.EulerGamma: arb.const_euler,
    sp.Catalan: arb.const_catalan,
    sp.GoldenRatio: lambda: (1 + arb(5).sqrt()) / 2,
    **dict.fromkeys((sp.oo, -sp.oo, sp.zoo, sp.nan), arb.nan),
}


def ball(expr: Any, values: Mapping[Any, Any] | None = None) -> acb:
    """`expr` at the current precision, with symbols bound to exact numbers or balls. NaN where singular."""
    return evaluator(values)(sp.sympify(expr, strict=True))


def evaluator(values: Mapping[Any, Any] | None = None) -> Callable[[sp.Basic], acb]:
    """`ball` for many expressions at one precision: what they share is evaluated once."""
    known: dict[sp.Basic, acb] = {}

    def of(e: sp.Basic) -> acb:
        if e not in known:
            known[e] = _evaluate(e, of)
        return known[e]

    for symbol, value in (values or {}).items():
        known[symbol] = of(value) if isinstance(value, sp.Basic) else acb(value)
    return of


def _evaluate(e: sp.Basic, of: Callable[[sp.Basic], acb]) -> acb:
    if e.is_Rational:
        return acb(fmpq(e.p, e.q))
    if e.is_Add or e.is_Mul:
        return reduce(operator.add if e.is_Add else operator.mul, map(of, e.args))
    if e.is_Pow:
        return _power(of(e.base), e.exp, of)
    if e.func in FUNCTIONS:
        return FUNCTIONS[e.func](*map(of, e.args))
    if isinstance(e, Atom):
        return e.ball(of)
    if isinstance(e, sp.hyper) and (len(e.ap), len(e.bq)) == (2, 1):
        # Balls cannot show that a difference of parameters is whole, which decides the method near 1.
        a, b, c = *e.ap, *e.bq
        gaps = {"ab": a - b, "ac": a - c, "bc": b - c, "abc": a + b - c}
        whole = {name: bool(sp.expand(gap).is_integer) for name, gap in gaps.items()}
        return of(e.argument).hypgeom_2f1(of(a), of(b), of(c), **whole)
    if isinstance(e, sp.hyper):
        return of(e.argument).hypgeom([*map(of, e.ap)], [*map(of, e.bq)])
    if isinstance(e, sp.Piecewise):
        return _piecewise(e.args, of)
    if e in _CONSTANTS:
        return acb(_CONSTANTS[e]())
    if e.is_Float:
        return of(sp.Rational(e))
    if e.is_Symbol:
        raise UnsupportedError(f"the parameter {e} has no value; give it one with subs({e}=...)")
    raise UnsupportedError(f"{e.func.__name__} cannot be evaluated with a proven error")


def _power(base: acb, exponent: sp.Expr, of: Callable[[sp.Basic], acb]) -> acb:
    if exponent.is_Integer:
        return base ** int(exponent)
    if exponent.is_Rational and exponent.q == 2:
        return base.sqrt() ** exponent.p
    return acb(0) if base.is_zero() and of(exponent).real > 0 else base ** of(exponent)


def _piecewise(pieces: tuple[Any, ...], of: Callable[[sp.Basic], acb]) -> acb:
    if not pieces:
        return acb(arb.nan())
    (value, condition), rest = pieces[0], pieces[1:]
    holds = _truth(condition, of)
    if holds is None:
        return of(value).union(_piecewise(rest, of))
    return of(value) if holds else _piecewise(rest, of)


def _truth(condition: sp.Basic, of: Callable[[sp.Basic], acb]) -> bool | None:
    """None where the balls are too wide to tell."""
    if condition in (sp.true, sp.false):
        return bool(condition)
    if isinstance(condition, sp.And | sp.Or):
        answers, decisive = [_truth(c, of) for c in condition.args], isinstance(condition, sp.Or)
        return decisive if decisive in answers else None if None in answers else not decisive
    difference = (of(condition.lhs) - of(condition.rhs)).real.sgn()
    return bool(condition.func(int(float(difference)), 0)) if difference.is_exact() else None


def _entries(value: Any) -> Iterable[Any]:
    if isinstance(value, arb_mat | acb_mat):
        return value.entries()
    return [value] if isinstance(value, arb | acb) else [e for part in value for e in _entries(part)]


def to_accuracy(compute: Callable[[], T], bits: int = 53) -> T:
    """Rerun `compute` at rising precision until every radius is below 2^-bits of the largest value.

    `compute` returns a ball, a matrix of balls or nested lists of them. If all of them contain zero
    and keep shrinking, they are returned once they are below the range of floats.
    """
    precision = bits + 40
    while precision <= max(MAX_BITS, 8 * bits):
        with ctx.workprec(precision):
            value = compute()
            entries = list(_entries(value))
            if all(e.is_finite() for e in entries):
                radius = max((e.rad() for e in entries), default=arb(0))
                size = max((e.abs_lower() for e in entries), default=arb(0))
                if radius <= (size if size > 0 else arb(2) ** -1100) * arb(2) ** -bits:
                    return value
        precision *= 2
    raise UnsupportedError(f"the value is infinite or undefined, or needs more than {MAX_BITS} bits")


def _settled(expr: sp.Expr, values: Mapping[Any, Any] | None) -> acb:
    """A ball that tells `expr` from zero. Large terms get more bits: cosh(200) - sinh(200) is not zero."""
    bits = ZERO_BITS
    while True:
        with ctx.workprec(bits):
            value = ball(expr, values)
            unsure = value.is_finite() and 0 in value and value.rad() > arb(2) ** (-bits // 2)
        if bits >= MAX_BITS or not unsure:
            return value
        bits *= 4


def is_zero(expr: sp.Expr) -> bool:
    """Whether `expr` vanishes identically, judged at high precision at generic values of its symbols."""
    if expr.is_Rational:
        return expr == 0
    symbols = sorted(expr.free_symbols, key=sp.default_sort_key)
    values = (_settled(expr, generic_values(symbols, seed)) for seed in ((0, 3, 8) if symbols else (0,)))
    if not all(v.is_finite() and 0 in v for v in values):
        return False
    # Beyond a kink, as in Max(0, a - 10), parameters may give another value.
    kinked = [kink for kink in expr.atoms(*KINKS) if kink.free_symbols <= set(parameters_of(kink))]
    others = trials(parameters_of(*kinked)) if kinked else ()
    return not any(abs(_settled(expr, generic_values(symbols) | at)) > 0 for at in others)


def sign(expr: sp.Expr, values: Mapping[Any, Any] | None = None) -> int:
    """-1, 0 or 1: the sign of the real part of `expr`, which may be infinite."""
    if expr.is_Rational or expr in (sp.oo, -sp.oo):
        return int(sp.sign(expr))
    value = _settled(expr, values).real
    if not value.is_finite():
        raise UnsupportedError(f"{expr} is infinite or undefined")
    return 0 if 0 in value else int(math.copysign(1, float(value.sgn())))
