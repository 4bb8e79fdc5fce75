"""Kernels on R^d: the inverse Fourier transform of 1/symbol, with the factor (2 pi)^-d."""

import math
from collections import defaultdict
from itertools import combinations_with_replacement

import sympy as sp

from ..errors import NoKernelError, UnsupportedError
from ..kernel import Solution
from ..penalty import Penalty
from ..symbols import r, s
from .checks import check_formula, check_integral
from .expansions import rules
from .forms import RadialFormula, RadialIntegral, taylor
from .hankel import Hankel
from .problem import Problem, exponents, posed
from .steps import radial_steps
from .symbol import reciprocal, sampled
from .tidying import tidied
from .transforms import Bessel, Rule

MOST_NULL_FUNCTIONS = 5000

Terms = tuple[tuple[Rule, sp.Expr], ...]


def transform(spectrum: sp.Expr, d: int) -> sp.Expr | None:
    """The inverse Fourier transform on R^d of a function of s, in r; None if no rule applies. Not checked.

    >>> transform(sp.exp(-s), 2)
    exp(-r**2/4)/(4*pi)
    """
    terms = _terms(spectrum, d)
    return None if terms is None else _combined(terms, d)


def solve_radial(penalty: Penalty) -> Solution:
    symbol, d = penalty.symbol, penalty.domain.dimension
    # If the null space depends on a parameter, the range in which it is smallest is the one described.
    smallest = (lambda sample: sample.vanishing <= 2 * (d // 2 + 1)) if exponents(symbol) else None
    problem = posed(symbol, penalty.domain, prefer=smallest)
    degrees = _null_degrees(problem)
    spectrum, notes = reciprocal(symbol), problem.notes
    # Taylor terms of these degrees do nothing modulo the null space; left in, they could swamp the rest.
    dropped = min(degrees, problem.smoothness + 1)
    diverging = max(math.floor((problem.sample.vanishing - d) / 2) + 1, 0)
    if not diverging and any(p.base == s and not p.exp.is_integer for p in symbol.atoms(sp.Pow)):
        dropped = 0  # the transform exists, and multiquadrics are known in the form that decays
    moved = {p: value * sp.Rational(101, 100) for p, value in problem.values.items()}
    if exponents(symbol) and sampled(symbol.xreplace(moved)).vanishing != problem.sample.vanishing:
        notes += (
            "The null space depends on the parameters. It is given for a symbol that vanishes as |k|^p with "
            f"{2 * degrees - 2} < p <= {2 * degrees}; subs derives it afresh.",
        )

    if (terms := _terms(spectrum, d)) is not None:
        dropped = 0 if exponents(symbol) else dropped
        formula = _combined(terms, d, dropped)
        form = RadialFormula(formula, d, problem.smoothness, terms, dropped)
        check = check_formula(problem, form, degrees)
    else:
        if dropped < diverging:
            raise UnsupportedError(
                "the symbol vanishes faster at 0 than it grows, and no rule gives its transform"
            )
        integral = Hankel(spectrum, d, diverging if exponents(symbol) else dropped)
        form = RadialIntegral(integral.written(), d, problem.smoothness, integral=integral)
        check = check_integral(problem, integral)
        notes += (
            "No rule gives a closed form, so the kernel is an exact integral, evaluated by quadrature.",
        )
    null_space = tuple(
        sp.Mul(*powers)
        for degree in range(degrees)
        for powers in combinations_with_replacement(penalty.domain.coordinates, degree)
    )
    return Solution(
        form, null_space, check, lambda: radial_steps(penalty, problem, form, null_space, check), notes
    )


def _null_degrees(problem: Problem) -> int:
    """The null space is the polynomials of degree below this."""
    if rings := [zero for zero in problem.zeros if zero]:
        at = f"the symbol vanishes at |k| = {sp.sqrt(rings[0].evalf(4))}"
        if problem.d == 1:
            raise UnsupportedError(f"{at}; only a differential operator may have waves in its null space")
        raise NoKernelError(
            f"{at}, so every plane wave of that wavenumber is free: the null space has infinite dimension, "
            "and no finite data determine a fit"
        )
    if math.isinf(problem.sample.vanishing):
        raise UnsupportedError(
            "the symbol is not like any power of |k| near 0, so its null space is not known"
        )
    degrees = max(math.ceil(problem.sample.vanishing / 2), 0)
    if degrees and math.comb(problem.d + degrees - 1, problem.d) > MOST_NULL_FUNCTIONS:
        raise UnsupportedError(f"the null space is past the limit of {MOST_NULL_FUNCTIONS} functions")
    return degrees


def _terms(spectrum: sp.Expr, d: int) -> Terms | None:
    found = rules(spectrum)
    return None if found is None or any(rule.kernel(d) is None for rule in found) else tuple(found.items())


def _combined(terms: Terms, d: int, dropped: int = 0) -> sp.Expr:
    """The sum of the terms' kernels, written briefly."""
    by_rate: dict[sp.Expr | None, sp.Expr] = defaultdict(lambda: sp.S.Zero)
    for rule, c in terms:
        by_rate[rule.a if isinstance(rule, Bessel) else None] += c * rule.kernel(d)
    parts = [-taylor(terms, d, j) * r ** (2 * j) for j in range(dropped)]
    while by_rate:
        rate, part = by_rate.popitem()
        partner = None if rate is None or not rate.has(sp.I) else rate.xreplace({sp.I: -sp.I})
        match = next(
            (a for a in by_rate if a is not None and partner is not None and sp.expand(a - partner) == 0),
            None,
        )
        if match is not None and d % 2 and not (real := _real_part(part)).has(sp.re, sp.im, sp.arg):
            del by_rate[match]
            part = 2 * real
        parts.append(tidied(part))
    return tidied(sp.Add(*parts))


def _real_part(expr: sp.Expr) -> sp.Expr:
    positive = sp.Dummy(positive=True)
    return sp.expand(sp.expand(expr.xreplace({r: positive})).as_real_imag()[0]).xreplace({positive: r})
