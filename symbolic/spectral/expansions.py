"""The reciprocal of a symbol as a sum of terms that have a rule of their own."""

from collections import defaultdict
from typing import NamedTuple

import sympy as sp

from ..roots import Root, factors, simple_roots
from ..symbols import s
from .tidying import tidied
from .transforms import HALF, Bessel, Heat, Macdonald, Poisson, Riesz, Rule, Screened, Secant


class Pole(NamedTuple):
    """coefficient / (s + shift)^power."""

    coefficient: sp.Expr
    shift: sp.Expr
    power: int


def partial_fractions(spectrum: sp.Expr) -> list[Pole]:
    """The partial fractions of a rational function of s that vanishes at infinity."""
    numerator, denominator = sp.together(spectrum).as_numer_denom()
    parts, found = factors(denominator, s), []
    leading = sp.prod(sp.LC(b, s) ** e for b, e in (p.as_base_exp() for p in sp.Mul.make_args(denominator)))
    pole = sp.Dummy()
    for factor, count in parts.items():
        # The factor over (s - pole), from its Taylor series, which needs no other root.
        slopes = (factor.as_expr().diff(s, i).xreplace({s: pole}) for i in range(1, count + 1))
        deflated = sp.Add(*(slope * (s - pole) ** i / sp.factorial(i + 1) for i, slope in enumerate(slopes)))
        others = sp.prod(other.as_expr() ** power for other, power in parts.items() if other != factor)
        regular = numerator / (leading * others * deflated**count)
        for i in range(count):
            general = regular.xreplace({s: pole}) / sp.factorial(i)
            for root in simple_roots(factor):
                if (coefficient := _lowest(general.xreplace({pole: root}))) != 0:
                    found.append(Pole(coefficient, -root, count - i))
            regular = regular.diff(s)
    return found


def _lowest(number: sp.Expr) -> sp.Expr:
    """In lowest terms, with I out of the denominator where that can be done."""
    if number.has(Root) or sp.count_ops(number) > 300:
        return number
    if number.has(sp.I) and not (split := sp.expand_complex(number)).has(sp.re, sp.im, sp.arg, sp.atan2):
        return tidied(sp.expand(split))
    if number.is_number:
        return sp.expand(sp.radsimp(number))
    return min(tidied(number), tidied(sp.expand(number)), key=sp.count_ops)


def square_root(shift: sp.Expr) -> sp.Expr:
    """The root with positive real part, split into real and imaginary parts where they are plain."""
    real, imaginary = sp.expand(shift).as_independent(sp.I, as_Add=True)
    imaginary = sp.expand(imaginary / sp.I)
    if not (real.is_real and (imaginary.is_positive or imaginary.is_negative)):
        return sp.sqrt(sp.factor(shift) if shift.is_real else shift)
    modulus = sp.sqrt(sp.factor(sp.expand(real**2 + imaginary**2)))
    p, q = (sp.sqrt(sp.factor((modulus + sign * real) / 2)) for sign in (1, -1))
    return sp.factor_terms(p + sp.I * sp.sign(imaginary) * q)


class Shape(NamedTuple):
    """coefficient w^-power times a `decay`, where w = s + shift.

    The decay is 1, exp(-rate w^root), or K_order(rate w^root) if there is an order.
    """

    coefficient: sp.Expr
    shift: sp.Expr
    power: sp.Expr
    rate: sp.Expr = sp.S.Zero
    root: sp.Expr = sp.S.Zero
    order: sp.Expr | None = None


def shapes(spectrum: sp.Expr) -> list[Shape] | None:
    """`spectrum` as a sum of Shapes, or None if it is not one."""
    found: list[Shape] = []
    terms = (spectrum,) if spectrum.is_rational_function(s) else sp.Add.make_args(_distributed(spectrum))
    for term in terms:
        constant, term = term.as_independent(s, as_Add=False)
        if term.is_rational_function(s):
            more = [Shape(c, shift, sp.Integer(power)) for c, shift, power in partial_fractions(term)]
        else:
            more = _transcendental(term)
        if not more:
            return None
        found += [shape._replace(coefficient=constant * shape.coefficient) for shape in more]
    return found


def _distributed(spectrum: sp.Expr) -> sp.Expr:
    """With transcendental sums in the numerator multiplied out, and common factors elsewhere drawn out."""
    terms = [sp.S.One]
    for factor in sp.Mul.make_args(spectrum):
        is_sum = factor.is_Add and not factor.is_rational_function(s)
        parts = (
            sp.Add.make_args(sp.Add(*map(_distributed, factor.args))) if is_sum else [sp.factor_terms(factor)]
        )
        terms = [a * b for a in terms for b in parts]
    return sp.Add(*terms)


def _linear_power(expr: sp.Expr) -> tuple[sp.Expr, sp.Expr, sp.Expr] | None:
    """(c, shift, e) with expr = c (s + shift)^e for large s."""
    constant, rest = expr.as_independent(s, as_Add=False)
    base, exponent = rest.as_base_exp()
    if exponent.has(s) or not base.has(s):
        return None
    if not base.is_polynomial(s):
        inner = _linear_power(base) if base != rest else None
        return inner and (constant * inner[0] ** exponent, inner[1], inner[2] * exponent)
    polynomial = sp.Poly(base, s)
    degree, leading = polynomial.degree(), polynomial.LC()
    shift = sp.cancel(polynomial.nth(degree - 1) / (degree * leading))
    if sp.expand(base - leading * (s + shift) ** degree) != 0:
        return None
    return constant * leading**exponent, shift, degree * exponent


def _transcendental(term: sp.Expr) -> list[Shape] | None:
    rational, exponent, power, shifts, decays = sp.S.One, sp.S.Zero, sp.S.Zero, set(), []
    for factor in sp.Mul.make_args(term):
        if factor.is_rational_function(s):
            rational *= factor
        elif isinstance(factor, sp.exp) or factor.is_Pow and not factor.base.has(s):
            base, argument = factor.as_base_exp()
            exponent += argument * sp.log(base)
        elif isinstance(factor, sp.besselk):
            decays.append((factor.argument, factor.order))
        elif found := _linear_power(factor):
            rational, power = rational * found[0], power - found[2]
            shifts.add(found[1])
        else:
            return None
    constant, exponent = sp.expand_mul(exponent).as_independent(s, as_Add=True)
    if exponent != 0:
        decays.append((sp.factor_terms(-exponent), None))
    decay: tuple[sp.Expr | None, ...] = ()
    for argument, order in decays:
        if decay or not (found := _linear_power(argument)):
            return None
        decay = (found[0], found[2], order)
        shifts.add(found[1])
    if len(shifts) != 1:
        return None
    shift, w = shifts.pop(), sp.Dummy()
    factor, rational = rational.as_independent(s, as_Add=False)
    above, below = sp.cancel(rational.xreplace({s: w - shift})).as_numer_denom()
    if not sp.Poly(below, w).is_monomial:
        return None
    scale, lowest = factor * sp.exp(constant) / sp.LC(below, w), sp.degree(below, w)
    return [Shape(scale * c, shift, power + lowest - i, *decay) for (i,), c in sp.Poly(above, w).terms()]


def rules(spectrum: sp.Expr) -> dict[Rule, sp.Expr] | None:
    """`spectrum` as a combination of rules on R^d, or None if it is not one."""
    constant, inverse = (1 / spectrum).as_independent(s, as_Add=False)
    if isinstance(inverse, sp.cosh) and (rate := _linear_power(inverse.args[0])):
        return {Secant(rate[0]): 1 / constant} if rate[0].is_positive and rate[1:] == (0, HALF) else None
    found: dict[Rule, sp.Expr] = defaultdict(lambda: sp.S.Zero)
    for shape in shapes(spectrum) or ():
        if (rule := _rule(shape)) is None:
            return None
        found[rule] += shape.coefficient
    return dict(found) or None


def _rule(shape: Shape) -> Rule | None:
    _, shift, m, rate, root, order = shape
    if rate == 0:
        if m.is_nonpositive:
            return None
        return Riesz(m) if shift == 0 else Bessel(m, square_root(shift))
    if order is not None:
        return Macdonald(m, rate, order) if (shift, root) == (0, HALF) else None
    if root == HALF:
        return Poisson(m, rate) if shift == 0 else Screened(m, rate, square_root(shift))
    return Heat(m, rate) if (shift, root) == (0, 1) else None
