"""Monomials in d variables: how often each occurs in a power, and its mean over the unit sphere."""

from collections.abc import Iterator
from itertools import combinations_with_replacement
from math import factorial, prod

import sympy as sp


def multi_indices(d: int, order: int) -> Iterator[tuple[int, tuple[int, ...]]]:
    """Each derivative of that order in d variables, with the number of times it occurs in Grad^order."""
    for chosen in combinations_with_replacement(range(d), order):
        index = tuple(chosen.count(i) for i in range(d))
        yield factorial(order) // prod(map(factorial, index)), index


def area(d: int) -> sp.Expr:
    """The area of the unit sphere in R^d."""
    return 2 * sp.pi ** sp.Rational(d, 2) / sp.gamma(sp.Rational(d, 2))


def mean_power(powers: tuple[int, ...], d: int) -> sp.Expr:
    """The mean of a monomial over the unit sphere in R^d."""
    if any(n % 2 for n in powers):
        return sp.S.Zero
    return sp.Mul(*(sp.rf(sp.S.Half, n // 2) for n in powers)) / sp.rf(sp.Rational(d, 2), sum(powers) // 2)
